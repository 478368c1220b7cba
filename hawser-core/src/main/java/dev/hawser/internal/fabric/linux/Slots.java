package dev.hawser.internal.fabric.linux;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Numbers objects, so that native code can hand one back as an integer and the look-up allocates nothing. */
final class Slots<T> {
    private final List<@Nullable T> items = new ArrayList<>();
    private final ArrayDeque<Integer> free = new ArrayDeque<>();

    /** Returns an empty slot, which is taken until {@link #release}. */
    int reserve() {
        Integer slot = free.poll();
        if (slot != null) {
            return slot;
        }
        items.add(null);
        return items.size() - 1;
    }

    void set(int slot, T item) {
        items.set(slot, item);
    }

    @Nullable
    T get(int slot) {
        return items.get(slot);
    }

    void release(int slot) {
        items.set(slot, null);
        free.push(slot);
    }
}
