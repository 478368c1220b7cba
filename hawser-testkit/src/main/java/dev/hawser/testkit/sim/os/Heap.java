package dev.hawser.testkit.sim.os;

import java.lang.foreign.Arena;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The arrays behind a world's memory. An array cannot refuse access once freed, so it is zeroed and set aside: a read
 * after free finds no message, and a write after free is detected before the array is reused.
 */
final class Heap {
    private static final long MAX_KEPT_WORDS = 8 << 20;
    private static final long[] ZEROS = new long[1024];
    private static final ThreadLocal<Map<Integer, ArrayDeque<long[]>>> SPARE = ThreadLocal.withInitial(HashMap::new);

    private final World world;
    private final List<long[]> live = new ArrayList<>();
    private final ArrayDeque<long[]> freed = new ArrayDeque<>();
    private final List<Arena> arenas = new ArrayList<>();
    private long freedWords;
    private boolean guarded;

    Heap(World world) {
        this.world = world;
    }

    void guard() {
        guarded = true;
    }

    boolean isGuarded() {
        return guarded;
    }

    Arena newArena() {
        arenas.add(Arena.ofShared());
        return arenas.getLast();
    }

    void free(Arena arena) {
        if (arenas.remove(arena)) {
            arena.close();
        }
    }

    long[] take(int words) {
        long[] spare = spares(words).pollLast();
        long[] array = spare == null ? new long[words] : spare;
        live.add(array);
        return array;
    }

    void free(long[] array) {
        live.remove(array);
        var _ = wipe(array);
        freed.add(array);
        freedWords += array.length;
        while (freedWords > MAX_KEPT_WORDS) {
            retireOldest();
        }
    }

    void recycle() {
        List.copyOf(arenas).forEach(this::free);
        for (long[] array : live) {
            var _ = wipe(array);
            keep(array);
        }
        live.clear();
        while (!freed.isEmpty()) {
            retireOldest();
        }
    }

    private void retireOldest() {
        long[] array = freed.remove();
        freedWords -= array.length;
        if (wipe(array)) {
            world.violation("memory of " + array.length * 8L + " bytes", "written after it was freed");
        }
        keep(array);
    }

    private static void keep(long[] array) {
        ArrayDeque<long[]> spares = spares(array.length);
        if ((spares.size() + 1L) * array.length <= MAX_KEPT_WORDS / 4) {
            spares.add(array);
        }
    }

    /**
     * Zeroes an array, and returns whether any of it was non-zero. It compares first, because most of a slab is never
     * touched and reading is cheaper than writing.
     */
    private static boolean wipe(long[] array) {
        boolean written = false;
        for (int from = 0; from < array.length; from += ZEROS.length) {
            int count = Math.min(ZEROS.length, array.length - from);
            if (!Arrays.equals(array, from, from + count, ZEROS, 0, count)) {
                System.arraycopy(ZEROS, 0, array, from, count);
                written = true;
            }
        }
        return written;
    }

    private static ArrayDeque<long[]> spares(int words) {
        return SPARE.get().computeIfAbsent(words, _ -> new ArrayDeque<>());
    }
}
