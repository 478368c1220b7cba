package dev.hawser.internal.loop;

import java.util.ArrayList;
import org.jspecify.annotations.Nullable;

/**
 * A binary heap, earliest deadline first, and in the order of scheduling among equals. Unlike in a
 * {@code PriorityQueue}, each entry stores its index, so moving or removing one needs no search and allocates nothing.
 * Not thread-safe.
 *
 * @param <T> the kind of entry
 */
public final class DeadlineHeap<T extends DeadlineHeap.Entry> {
    /** An element of a heap. It can be in at most one heap at a time. */
    public abstract static class Entry {
        long deadlineNs;
        long order;
        int index = -1;

        public final boolean isScheduled() {
            return index >= 0;
        }

        public final long deadlineNs() {
            return deadlineNs;
        }
    }

    private static final int TRIM_THRESHOLD = 1024;

    private final ArrayList<T> heap = new ArrayList<>();
    private long nextOrder;
    private long firstDeadlineNs = Long.MAX_VALUE;
    private int peakSizeSinceTrim;

    /** Returns {@link Long#MAX_VALUE} if the heap is empty. */
    public long firstDeadlineNs() {
        return firstDeadlineNs;
    }

    public @Nullable T firstDueBy(long nowNs) {
        return firstDeadlineNs <= nowNs && !heap.isEmpty() ? heap.getFirst() : null;
    }

    /** Returns the entry that is cheapest to remove. */
    public @Nullable T last() {
        return heap.isEmpty() ? null : heap.getLast();
    }

    /** Adds an entry, or changes the deadline of one that is already scheduled. */
    public void schedule(T entry, long deadlineNs) {
        if (!entry.isScheduled()) {
            heap.add(entry);
            entry.index = heap.size() - 1;
            peakSizeSinceTrim = Math.max(peakSizeSinceTrim, heap.size());
        }
        entry.deadlineNs = deadlineNs;
        entry.order = nextOrder++;
        sift(entry, entry.index);
    }

    /** Does nothing if the entry is not scheduled. */
    public void remove(T entry) {
        if (!entry.isScheduled()) {
            return;
        }
        T last = heap.removeLast();
        if (entry.index < heap.size()) {
            sift(last, entry.index);
        } else if (heap.isEmpty()) {
            firstDeadlineNs = Long.MAX_VALUE;
        }
        entry.index = -1;
    }

    /** Shrinks the array once the heap has fallen below a quarter of its peak size. It may allocate. */
    public void trim() {
        if (peakSizeSinceTrim > TRIM_THRESHOLD && heap.size() < peakSizeSinceTrim / 4) {
            heap.trimToSize();
            peakSizeSinceTrim = heap.size();
        }
    }

    private void sift(T entry, int from) {
        int index = from;
        while (index > 0 && isBefore(entry, heap.get((index - 1) / 2))) {
            place(heap.get((index - 1) / 2), index);
            index = (index - 1) / 2;
        }
        for (int child; (child = 2 * index + 1) < heap.size(); index = child) {
            if (child + 1 < heap.size() && isBefore(heap.get(child + 1), heap.get(child))) {
                child++;
            }
            if (!isBefore(heap.get(child), entry)) {
                break;
            }
            place(heap.get(child), index);
        }
        place(entry, index);
    }

    private void place(T entry, int index) {
        heap.set(index, entry);
        entry.index = index;
        if (index == 0) {
            firstDeadlineNs = entry.deadlineNs;
        }
    }

    private static boolean isBefore(Entry a, Entry b) {
        return a.deadlineNs != b.deadlineNs ? a.deadlineNs < b.deadlineNs : a.order < b.order;
    }
}
