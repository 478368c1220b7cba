package dev.hawser.spi.verbs;

import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Pool;
import java.lang.foreign.MemorySegment;

/** Pinned memory for one SEND or receive at a time. */
public final class WireBuffer {
    /** The minimum capacity of a buffer from {@link WireQueuePair#reserveBuffer}. */
    public static final int RESERVED_BYTES = Pool.SMALL;

    final Chunk chunk;

    WireBuffer(Chunk chunk) {
        this.chunk = chunk;
    }

    public MemorySegment memory() {
        return chunk.memory();
    }

    public int capacity() {
        return chunk.capacity();
    }

    /** Releases a buffer from {@link WireQueuePair#takeBuffer}. It is not reused while the device still uses it. */
    public void release() {
        chunk.release();
    }
}
