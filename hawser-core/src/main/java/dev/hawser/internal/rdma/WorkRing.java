package dev.hawser.internal.rdma;

import dev.hawser.internal.memory.Chunk;
import org.jspecify.annotations.Nullable;

/** The requests posted to a send queue, in order, and the buffers that the device may read until they complete. */
final class WorkRing {
    /** Masks a request's index in its work id. The range is far larger than any ring. */
    static final int INDEX_MASK = 0x7fff;

    /** The bit that marks a receive's work id. */
    static final int RECEIVE = INDEX_MASK + 1;

    private final @Nullable Chunk[] buffers;
    private final int mask;
    private int posted;
    private int finished;
    private int held;

    WorkRing(int depth) {
        buffers = new Chunk[slotsFor(depth)];
        mask = buffers.length - 1;
    }

    /** Returns a depth rounded up to a power of two, as devices round it. */
    static int slotsFor(int depth) {
        return Integer.highestOneBit(2 * depth - 1);
    }

    int outstanding() {
        return posted - finished;
    }

    /** Returns the slot of the next request. */
    int nextSlot() {
        return posted & mask;
    }

    /** Adds a request, and returns its index. */
    int add() {
        assert outstanding() < buffers.length;
        return posted++ & INDEX_MASK;
    }

    /** Keeps a reference to a buffer until the newest request has finished. */
    void hold(Chunk chunk) {
        chunk.retain();
        buffers[(posted - 1) & mask] = chunk;
        held++;
    }

    /** Finishes every request up to and including the one with this index. The earlier ones were unsignalled. */
    void finishThrough(int index) {
        int count = ((index - finished) & INDEX_MASK) + 1;
        if (count <= outstanding()) {
            finish(count);
        }
    }

    void finish(int count) {
        int first = finished;
        finished += count;
        for (int i = 0; i < count && held > 0; i++) {
            Chunk chunk = buffers[(first + i) & mask];
            if (chunk != null) {
                buffers[(first + i) & mask] = null;
                held--;
                chunk.release();
            }
        }
    }
}
