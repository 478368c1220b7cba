package dev.hawser.internal.loop;

import java.util.ArrayList;
import java.util.List;

/** A binary heap of timers, which know their own place in it: setting and cancelling allocate nothing. */
final class Timers {
    private static final int PER_TURN = 256;

    private final Loop loop;
    private final List<Timer> heap = new ArrayList<>();
    private long added;
    private long nextDeadlineNs = Long.MAX_VALUE;

    Timers(Loop loop) {
        this.loop = loop;
    }

    long nextDeadlineNs() {
        return nextDeadlineNs;
    }

    void add(Timer timer) {
        timer.order = added++;
        heap.add(timer);
        settle(timer, heap.size() - 1);
    }

    void remove(Timer timer) {
        int index = timer.heapIndex;
        Timer last = heap.removeLast();
        if (index < heap.size()) {
            settle(last, index);
        } else if (index == 0) {
            nextDeadlineNs = Long.MAX_VALUE;
        }
        timer.heapIndex = -1;
    }

    int expire(long nowNs) {
        int fired = 0;
        for (; fired < PER_TURN && nextDeadlineNs() <= nowNs; fired++) {
            Timer due = heap.getFirst();
            remove(due);
            loop.run(due.action);
        }
        return fired;
    }

    private void settle(Timer timer, int from) {
        int index = from;
        while (index > 0 && before(timer, heap.get((index - 1) / 2))) {
            place(heap.get((index - 1) / 2), index);
            index = (index - 1) / 2;
        }
        for (int child; (child = 2 * index + 1) < heap.size(); index = child) {
            if (child + 1 < heap.size() && before(heap.get(child + 1), heap.get(child))) {
                child++;
            }
            if (!before(heap.get(child), timer)) {
                break;
            }
            place(heap.get(child), index);
        }
        place(timer, index);
    }

    private void place(Timer timer, int index) {
        heap.set(index, timer);
        timer.heapIndex = index;
        if (index == 0) {
            nextDeadlineNs = timer.deadlineNs;
        }
    }

    private static boolean before(Timer a, Timer b) {
        return a.deadlineNs != b.deadlineNs ? a.deadlineNs < b.deadlineNs : a.order < b.order;
    }
}
