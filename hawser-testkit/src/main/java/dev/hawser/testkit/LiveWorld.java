package dev.hawser.testkit;

import dev.hawser.testkit.sim.os.World;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * Lets real threads share a simulated world, one at a time, and keeps its time in step with the wall clock. A thread of
 * its own runs the events that come due while no other thread is in the world.
 */
final class LiveWorld {
    interface Action<T extends @Nullable Object, E extends Throwable> {
        T run() throws E;
    }

    private final World world;
    private final ReentrantLock lock = new ReentrantLock();
    private final Condition earlierEvent = lock.newCondition();
    private final long originNs = System.nanoTime();
    private final Thread clock =
            Thread.ofPlatform().name("hawser-test-network").daemon().unstarted(this::keepTime);
    private long alarmNs = Long.MAX_VALUE;
    private boolean stopped;

    LiveWorld(World world) {
        this.world = world;
    }

    void start() {
        clock.start();
    }

    /** Ends the clock's thread. Returns false if that was done before. */
    boolean stop() {
        boolean first = call(() -> {
            boolean wasRunning = !stopped;
            stopped = true;
            earlierEvent.signal();
            return wasRunning;
        });
        try {
            clock.join();
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        }
        return first;
    }

    /** Runs an action under the lock, at the present time. */
    <T extends @Nullable Object, E extends Throwable> T call(Action<T, E> action) throws E {
        lock.lock();
        try {
            catchUp();
            return action.run();
        } finally {
            wakeClock();
            lock.unlock();
        }
    }

    void run(Runnable action) {
        call(() -> {
            action.run();
            return true;
        });
    }

    /** Like {@link #run}, but throws {@link IllegalStateException} if the network is closed. */
    void change(Runnable action) {
        run(() -> {
            checkRunning();
            action.run();
        });
    }

    Condition newCondition() {
        return lock.newCondition();
    }

    /** The caller of this and the next two methods must hold the lock. */
    void checkRunning() {
        if (stopped) {
            throw new IllegalStateException("the network is closed");
        }
    }

    long nowNs() {
        return world.nowNs();
    }

    /** Gives up the lock until signalled, or for at most the timeout. It may return early. */
    @SuppressWarnings("WaitNotInLoop") // The callers loop.
    void await(Condition condition, long timeoutNs) {
        wakeClock();
        try {
            var _ = condition.awaitNanos(timeoutNs);
        } catch (InterruptedException _) {
            // Only loops and the clock wait here, and an interrupt ends neither.
        }
        catchUp();
    }

    private void catchUp() {
        long wallNs = System.nanoTime() - originNs;
        while (world.runNext(wallNs)) {
            // Each event may add others that are due as well.
        }
    }

    private void wakeClock() {
        if (world.nextEventNs() < alarmNs) {
            alarmNs = world.nextEventNs();
            earlierEvent.signal();
        }
    }

    private void keepTime() {
        run(() -> {
            while (!stopped) {
                alarmNs = world.nextEventNs();
                await(earlierEvent, alarmNs - (System.nanoTime() - originNs));
            }
        });
    }
}
