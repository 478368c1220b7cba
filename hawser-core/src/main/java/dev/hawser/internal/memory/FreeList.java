package dev.hawser.internal.memory;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * The slabs of one chunk size, and a lock-free stack of their free chunks. The top of the stack is an index with a
 * version, which prevents the ABA problem. Growing and trimming hold this object's lock.
 */
final class FreeList {
    private static final int NONE = -1;

    private final AtomicLong top = new AtomicLong(Integer.toUnsignedLong(NONE));
    private final List<Slab> slabs = new ArrayList<>();
    private volatile @Nullable Chunk[] table = new Chunk[0];

    @Nullable
    Chunk pop() {
        while (true) {
            long seen = top.get();
            if ((int) seen == NONE) {
                return null;
            }
            Chunk chunk = table[(int) seen];
            if (chunk != null && top.compareAndSet(seen, replace(seen, chunk.nextFree))) {
                return chunk;
            }
        }
    }

    void push(Chunk chunk) {
        long seen;
        do {
            seen = top.get();
            chunk.nextFree = (int) seen;
        } while (!top.compareAndSet(seen, replace(seen, chunk.index)));
    }

    /** Adds a slab. Its first chunk is returned to the caller, and the others go on the stack. */
    synchronized Chunk add(Slab slab) {
        @Nullable Chunk[] grown = table;
        int index = 0;
        for (Chunk chunk : slab.chunks()) {
            while (index < grown.length && grown[index] != null) {
                index++;
            }
            if (index == grown.length) {
                grown = Arrays.copyOf(grown, 2 * grown.length + slab.chunks().size());
            }
            grown[index] = chunk;
            chunk.index = index;
        }
        table = grown;
        slabs.add(slab);
        slab.chunks().subList(1, slab.chunks().size()).reversed().forEach(this::push);
        return slab.chunks().getFirst();
    }

    /**
     * Closes the slabs that are free and went unused since the last call. Returns whether the next call may close more.
     * This runs every second under traffic, so it allocates nothing.
     */
    synchronized boolean trim() {
        for (Chunk chunk; (chunk = pop()) != null; ) {
            chunk.setAside = true;
        }
        boolean active = false;
        // Newest first, so that the oldest slabs end on top of the stack and the newest fall out of use.
        for (int i = slabs.size() - 1; i >= 0; i--) {
            List<Chunk> chunks = slabs.get(i).chunks();
            boolean needed = slabs.get(i).takeTouched();
            active |= needed;
            for (int c = 0; c < chunks.size(); c++) {
                needed |= !chunks.get(c).setAside;
            }
            for (int c = 0; c < chunks.size(); c++) {
                restore(chunks.get(c), needed);
            }
            if (!needed) {
                slabs.remove(i).close();
            }
        }
        return active;
    }

    private void restore(Chunk chunk, boolean needed) {
        @Nullable Chunk[] places = table;
        if (!needed) {
            places[chunk.index] = null;
        } else if (chunk.setAside) {
            chunk.setAside = false;
            push(chunk);
        }
    }

    private static long replace(long seen, int index) {
        return ((seen >>> 32) + 1) << 32 | Integer.toUnsignedLong(index);
    }
}
