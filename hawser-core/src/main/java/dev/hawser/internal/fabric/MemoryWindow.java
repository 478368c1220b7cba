package dev.hawser.internal.fabric;

/**
 * A type 2 memory window: a remote key for part of a region, good on one queue pair. It is bound once, by {@link
 * QueuePairHandle#stageBind}. Close it before that queue pair and before the region. {@link DeviceInfo#software} says
 * what closing it is worth as a fence.
 *
 * <p>rxe does not check a window's bounds: there its key reaches the whole region.
 */
public interface MemoryWindow extends Handle {
    /** Returns the key that is good once the bind has completed. */
    int remoteKey();
}
