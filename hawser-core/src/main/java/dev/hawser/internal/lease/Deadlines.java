package dev.hawser.internal.lease;

import java.util.ArrayList;
import org.jspecify.annotations.Nullable;

/**
 * The leases in the order in which the loop must look at them: a binary heap. A keep-alive does not touch it. The loop
 * finds the later deadline when the earlier one comes, so a lease's place is never after its true end. Thread-safe.
 */
final class Deadlines {
    private static final int NEVER_TRIMMED = 1024;

    private final ArrayList<LeaseState> heap = new ArrayList<>();
    private int mostSinceTrim;

    /** Real times are never negative, so these come before them all, and in the order of their revocation. */
    private long nextUrgentNs = Long.MIN_VALUE;

    /** Returns whether the lease has become the first. */
    synchronized boolean add(LeaseState lease) {
        heap.add(lease);
        mostSinceTrim = Math.max(mostSinceTrim, heap.size());
        lease.dueNs = Math.max(0, lease.lastDeadlineNs());
        sift(lease, heap.size() - 1);
        return lease.place == 0;
    }

    /** Returns false if the lease has left the queue or was urgent already. */
    synchronized boolean bringForward(LeaseState lease) {
        if (lease.place < 0 || lease.dueNs < 0) {
            return false;
        }
        lease.dueNs = nextUrgentNs++;
        sift(lease, lease.place);
        return true;
    }

    /** The deadline is read under the lock, so that this cannot undo a revocation's {@link #bringForward}. */
    synchronized void postpone(LeaseState lease) {
        long deadlineNs = lease.lastDeadlineNs();
        if (deadlineNs >= 0) {
            lease.dueNs = deadlineNs;
            sift(lease, lease.place);
        }
    }

    synchronized void remove(LeaseState lease) {
        LeaseState last = heap.removeLast();
        if (lease.place < heap.size()) {
            sift(last, lease.place);
        }
        lease.place = -1;
        if (mostSinceTrim > NEVER_TRIMMED && heap.size() < mostSinceTrim / 4) {
            heap.trimToSize();
            mostSinceTrim = heap.size();
        }
    }

    synchronized @Nullable LeaseState firstDueBy(long nowNs) {
        return !heap.isEmpty() && heap.getFirst().dueNs <= nowNs ? heap.getFirst() : null;
    }

    /** Returns the lease that is cheapest to remove. */
    synchronized @Nullable LeaseState last() {
        return heap.isEmpty() ? null : heap.getLast();
    }

    synchronized long firstDueNs() {
        return heap.isEmpty() ? Long.MAX_VALUE : heap.getFirst().dueNs;
    }

    private void sift(LeaseState lease, int from) {
        int at = from;
        while (at > 0 && lease.dueNs < heap.get((at - 1) / 2).dueNs) {
            put(heap.get((at - 1) / 2), at);
            at = (at - 1) / 2;
        }
        for (int down = earlierChild(at); down > 0 && heap.get(down).dueNs < lease.dueNs; down = earlierChild(at)) {
            put(heap.get(down), at);
            at = down;
        }
        put(lease, at);
    }

    private int earlierChild(int parent) {
        int left = 2 * parent + 1;
        if (left >= heap.size()) {
            return -1;
        }
        return left + 1 < heap.size() && heap.get(left + 1).dueNs < heap.get(left).dueNs ? left + 1 : left;
    }

    private void put(LeaseState lease, int at) {
        heap.set(at, lease);
        lease.place = at;
    }
}
