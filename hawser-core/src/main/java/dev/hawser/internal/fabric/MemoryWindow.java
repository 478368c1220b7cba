package dev.hawser.internal.fabric;

/**
 * A type 2 memory window: a remote key for part of a region, good on one queue pair. {@link QueuePairHandle#stageBind}
 * binds it, and after {@link QueuePairHandle#stageInvalidate} it can be bound again. While it is bound, close it before
 * that queue pair and before the region. {@link DeviceInfo#software} says what ending a key is worth as a fence.
 *
 * <p>rxe does not check a window's bounds: there its key reaches the whole region.
 */
public interface MemoryWindow extends Handle {
    /** The longest range that a window covers on every device. mlx5 refuses more. */
    long MAX_BYTES = 1L << 31;

    /** How many keys a window can have before one comes round again, since a bind chooses only eight bits. */
    int KEYS = 255;

    /** Returns the key that is good once the bind has completed. Staging an invalidation moves on to the next key. */
    int remoteKey();
}
