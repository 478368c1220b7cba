package dev.hawser.internal.fabric;

/**
 * A type 2 memory window: a remote key for part of a region, valid on one queue pair. {@link QueuePairHandle#stageBind}
 * binds it, and after {@link QueuePairHandle#stageInvalidate} it can be bound again. While it is bound, close it before
 * that queue pair and before the region. {@link DeviceInfo#software} explains on which devices ending a key does not
 * stop an access that has begun.
 *
 * <p>rxe does not check a window's bounds: there its key reaches the whole region.
 */
public interface MemoryWindow extends Handle {
    /** The longest range that a window covers on every device. mlx5 refuses more. */
    long MAX_BYTES = 1L << 31;

    /** How many keys a window can have before one repeats, since a bind chooses only eight bits. */
    int KEYS = 255;

    /** Returns the key that is valid once the bind has completed. Staging an invalidation moves on to the next key. */
    int remoteKey();
}
