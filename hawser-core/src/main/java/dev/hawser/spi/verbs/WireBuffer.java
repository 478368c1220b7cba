package dev.hawser.spi.verbs;

import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Pool;
import java.lang.foreign.MemorySegment;

/** Pinned memory for one SEND or receive at a time. */
public final class WireBuffer {
    /** The least size of {@link WireQueuePair#reserveBuffer}. */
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

    /** Gives back one from {@link WireQueuePair#takeBuffer}. It is reused only once the device has let go of it too. */
    public void release() {
        chunk.release();
    }
}
