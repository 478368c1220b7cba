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
 * Closes the application's items away from the loop. One thread serves while they are quick, and it ends when none is
 * left. While items wait and the threads are stuck in others, the number of threads doubles at each tick.
 */
final class ItemClosers {
    private static final long TICK_NS = 10_000_000;

    /** However short the close-timeout, an item has this long to get a thread, since the ticks end with the node. */
    private static final long START_NS = 1_000_000_000;

    /** Further threads are virtual. Only items that really block lead to those, so a simulation stays deterministic. */
    private static final int PLATFORM_THREADS = 16;

    private final Loop loop;
    private final long timeoutNs;
    private final Signal review;
    private final Timer tick;
    private final Queue<ApplicationItem> unbegun = new ConcurrentLinkedQueue<>();
    private final Queue<ApplicationItem> finished = new ConcurrentLinkedQueue<>();
    private final AtomicInteger unbegunCount = new AtomicInteger();
    private final AtomicInteger threads = new AtomicInteger();
    private final AtomicInteger platformThreads = new AtomicInteger();
    private final AtomicInteger insideItems = new AtomicInteger();

    /** When each was submitted. All have the same timeout, so the first is the next to be overdue. */
    private SequencedMap<ApplicationItem, Long> awaited = new LinkedHashMap<>();

    private int threadsWanted;

    ItemClosers(Owner owner, long timeoutNs) {
        this.loop = owner.loop();
        this.timeoutNs = timeoutNs;
        this.review = owner.signal(this::review);
        this.tick = owner.timer(this::onTick);
    }

    long longestWaitNs() {
        return Math.max(timeoutNs, START_NS);
    }

    void submit(ApplicationItem item) {
        awaited.put(item, loop.nowNs());
        unbegunCount.incrementAndGet();
        unbegun.add(item);
        review.raiseOnLoop();
    }

    private void onTick() {
        threadsWanted = Math.min(unbegunCount.get(), 2 * insideItems.get() - threads.get());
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
        if (!awaited.isEmpty() || !unbegun.isEmpty()) {
            tick.noLaterThan(loop.nowNs() + TICK_NS);
        } else {
            tick.cancel();
            // A hash table never shrinks.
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
        if (unbegun.isEmpty() || (threadsWanted <= 0 && threads.get() > 0)) {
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
            for (ApplicationItem item; (item = unbegun.poll()) != null; ) {
                unbegunCount.decrementAndGet();
                insideItems.incrementAndGet();
                item.closeItem();
                insideItems.decrementAndGet();
                // An interrupt that one item leaves behind would spoil the next one's close.
                var _ = Thread.interrupted();
                finished.add(item);
                review.raise();
            }
        } finally {
            count(platform, -1);
            // An item that came after the last poll saw this thread as still at work.
            if (!unbegun.isEmpty()) {
                review.raise();
            }
        }
    }

    private void count(boolean platform, int change) {
        platformThreads.addAndGet(platform ? change : 0);
        threads.addAndGet(change);
    }
}
