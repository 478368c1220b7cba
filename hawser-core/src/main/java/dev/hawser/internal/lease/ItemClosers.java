package dev.hawser.internal.lease;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.text.Units;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Queue;
import java.util.SequencedMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Closes the application's items on other threads than the loop. One thread is enough while the closes are quick, and
 * it ends when no item is left. While items are queued and the threads are blocked in other items' closes, the number
 * of threads doubles at each tick.
 */
final class ItemClosers {
    private static final long TICK_NS = 10_000_000;

    /**
     * However short the close-timeout, an item is given this long to get a thread. After the node has closed, no tick
     * would start a thread for it.
     */
    private static final long START_GRACE_NS = 1_000_000_000;

    /**
     * Threads beyond this number are virtual. Only items that really block cause that many, so a simulation
     * stays deterministic.
     */
    private static final int PLATFORM_THREADS = 16;

    private final Loop loop;
    private final long timeoutNs;
    private final Signal review;
    private final Timer tick;
    private final Queue<ApplicationItem> queued = new ConcurrentLinkedQueue<>();
    private final Queue<ApplicationItem> finished = new ConcurrentLinkedQueue<>();
    private final AtomicInteger queuedCount = new AtomicInteger();
    private final AtomicInteger threads = new AtomicInteger();
    private final AtomicInteger platformThreads = new AtomicInteger();
    private final AtomicInteger threadsInClose = new AtomicInteger();

    /**
     * The items still waited for, with the time of their submission. All have the same timeout, so the first is the
     * next to be overdue.
     */
    private SequencedMap<ApplicationItem, Long> awaited = new LinkedHashMap<>();

    private int threadsWanted;

    ItemClosers(Owner owner, long timeoutNs) {
        this.loop = owner.loop();
        this.timeoutNs = timeoutNs;
        this.review = owner.signal(this::review);
        this.tick = owner.timer(this::onTick);
    }

    long longestWaitNs() {
        return Math.max(timeoutNs, START_GRACE_NS);
    }

    void submit(ApplicationItem item) {
        awaited.put(item, loop.nowNs());
        queuedCount.incrementAndGet();
        queued.add(item);
        review.raiseOnLoop();
    }

    private void onTick() {
        threadsWanted = Math.min(queuedCount.get(), 2 * threadsInClose.get() - threads.get());
        review.raiseOnLoop();
    }

    private void review() {
        int steps = 0;
        while (steps < Leases.STEPS_PER_TURN && (excuseFinished() || addThread() || excuseOverdue())) {
            steps++;
        }
        if (steps == Leases.STEPS_PER_TURN) {
            review.raiseOnLoop();
        }
        if (!awaited.isEmpty() || !queued.isEmpty()) {
            tick.noLaterThan(loop.nowNs() + TICK_NS);
        } else {
            tick.cancel();
            // Replace the empty map, because a hash table never shrinks.
            awaited = new LinkedHashMap<>();
        }
    }

    private boolean excuseFinished() {
        ApplicationItem item = finished.poll();
        if (item != null && awaited.remove(item) != null) {
            item.excuse();
        }
        return item != null;
    }

    private boolean excuseOverdue() {
        Map.Entry<ApplicationItem, Long> oldest = awaited.firstEntry();
        if (oldest == null
                || loop.nowNs() - oldest.getValue() < (oldest.getKey().hasBegun() ? timeoutNs : longestWaitNs())) {
            return false;
        }
        ApplicationItem item = oldest.getKey();
        awaited.remove(item);
        loop.errors()
                .warn(
                        "slow item",
                        "a lease ends without waiting for its " + item.detail()
                                + ", which has not closed within the close-timeout of " + Units.time(timeoutNs));
        item.excuse();
        return true;
    }

    private boolean addThread() {
        if (queued.isEmpty() || (threadsWanted <= 0 && threads.get() > 0)) {
            threadsWanted = 0;
            return false;
        }
        threadsWanted--;
        boolean platform = platformThreads.get() < PLATFORM_THREADS;
        count(platform, 1);
        try {
            if (platform) {
                loop.fabric().offloadAlone(() -> drain(true));
            } else {
                Thread.ofVirtual()
                        .name("hawser-offload")
                        .inheritInheritableThreadLocals(false)
                        .start(() -> drain(false));
            }
            return true;
        } catch (FabricException | Error e) {
            count(platform, -1);
            threadsWanted = 0;
            loop.errors().report("could not start a thread to close a lease's items, and will try again", e);
            return false;
        }
    }

    private void drain(boolean platform) {
        try {
            for (ApplicationItem item; (item = queued.poll()) != null; ) {
                queuedCount.decrementAndGet();
                threadsInClose.incrementAndGet();
                item.closeItem();
                threadsInClose.decrementAndGet();
                // An interrupt that one item leaves behind would spoil the next one's close.
                var _ = Thread.interrupted();
                finished.add(item);
                review.raise();
            }
        } finally {
            count(platform, -1);
            // An item submitted after the last poll got no new thread, because this thread was still counted.
            if (!queued.isEmpty()) {
                review.raise();
            }
        }
    }

    private void count(boolean platform, int change) {
        platformThreads.addAndGet(platform ? change : 0);
        threads.addAndGet(change);
    }
}
