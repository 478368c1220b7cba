package dev.hawser.internal.rdma;

import dev.hawser.internal.memory.Chunk;
import org.jspecify.annotations.Nullable;

/** The requests posted to one work queue, in order, and the buffers that the device may touch until they complete. */
final class WorkRing {
    /** A request's index in its work id; far more than any ring holds. */
    static final int INDEX_MASK = 0x7fff;

    private final @Nullable Chunk[] first;
    private final @Nullable Chunk[] second;
    private final int mask;
    private int posted;
    private int finished;

    WorkRing(int depth) {
        int size = Integer.highestOneBit(2 * depth - 1);
        first = new Chunk[size];
        second = new Chunk[size];
        mask = size - 1;
    }

    /** Returns the depth rounded up to a power of two, as devices round it. */
    int slots() {
        return mask + 1;
    }

    int outstanding() {
        return posted - finished;
    }

    /** Returns the place of the next request, from 0 to the depth rounded up to a power of two. */
    int nextSlot() {
        return posted & mask;
    }

    /** Adds a request, and returns its index. */
    int add() {
        return posted++ & INDEX_MASK;
    }

    /** Keeps a reference to a buffer until the newest request has finished. It can keep two. */
    void hold(Chunk chunk) {
        int slot = (posted - 1) & mask;
        chunk.retain();
        (first[slot] == null ? first : second)[slot] = chunk;
    }

    /** Returns the oldest request's first buffer. */
    @Nullable
    Chunk oldest() {
        return first[finished & mask];
    }

    /** Finishes every request up to the one with this index: those before it were not signalled. */
    void finishThrough(int index) {
        int count = ((index - finished) & INDEX_MASK) + 1;
        if (count <= outstanding()) {
            finish(count);
        }
    }

    void finish(int count) {
        for (int i = 0; i < count; i++) {
            int slot = finished++ & mask;
            drop(first, slot);
            drop(second, slot);
        }
    }

    private static void drop(@Nullable Chunk[] held, int slot) {
        Chunk chunk = held[slot];
        if (chunk != null) {
            held[slot] = null;
            chunk.release();
        }
    }
}
