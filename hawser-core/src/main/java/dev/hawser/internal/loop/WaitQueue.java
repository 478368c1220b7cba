package dev.hawser.internal.loop;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A FIFO queue of application threads that wait for a condition. Only the first thread is woken to check the condition,
 * so threads proceed in order, at constant cost each. A lone waiter allocates nothing.
 */
public final class WaitQueue {
    /** A timeout that never passes. */
    public static final long FOREVER = Long.MAX_VALUE;

    private final ReentrantLock headLock = new ReentrantLock(true);
    private volatile @Nullable Thread first;
    private volatile boolean signalled;

    /** Converts a caller's timeout to nanoseconds, clamped to the range from 0 to {@link #FOREVER}. */
    public static long nanos(Duration timeout) {
        return Math.max(0, TimeUnit.NANOSECONDS.convert(timeout));
    }

    /** Returns when a timeout that starts now passes. Like {@link System#nanoTime}, it may wrap. */
    public static long deadline(long timeoutNs) {
        return System.nanoTime() + timeoutNs;
    }

    /** Throws if the caller is a loop thread, where waiting would stop every connection. */
    public static void refuseOnLoop(String operation) {
        if (Loop.current() != null) {
            throw new IllegalStateException(operation + " would block a loop thread: use its non-blocking form here");
        }
    }

    public boolean hasWaiters() {
        return first != null || headLock.hasQueuedThreads();
    }

    /**
     * Waits until the caller is first in the queue, and returns false if the deadline passed. After it returns true,
     * the caller must call {@link #leave}.
     */
    public boolean enter(long deadlineNs) throws InterruptedException {
        if (!headLock.tryLock(deadlineNs - System.nanoTime(), TimeUnit.NANOSECONDS)) {
            return false;
        }
        first = Thread.currentThread();
        signalled = false;
        return true;
    }

    /**
     * For the first thread in the queue: waits for a {@link #signal} made since that thread entered or last woke, and
     * returns false if the deadline passed. Earlier signals are not seen, so the caller must check its condition after
     * entering and after each wait.
     */
    public boolean awaitSignal(long deadlineNs) throws InterruptedException {
        while (true) {
            long leftNs = deadlineNs - System.nanoTime();
            if (Thread.interrupted()) {
                throw new InterruptedException();
            } else if (leftNs <= 0) {
                return false;
            } else if (signalled) {
                signalled = false;
                return true;
            }
            LockSupport.parkNanos(this, leftNs);
        }
    }

    public void leave() {
        first = null;
        headLock.unlock();
    }

    /**
     * Waits in the queue until {@code condition} holds, and returns the time left, or -1 if the timeout passed first.
     */
    public long await(String operation, long timeoutNs, BooleanSupplier condition) throws InterruptedException {
        refuseOnLoop(operation);
        long deadlineNs = deadline(timeoutNs);
        if (!enter(deadlineNs)) {
            return -1;
        }
        try {
            while (!condition.getAsBoolean()) {
                if (!awaitSignal(deadlineNs)) {
                    return -1;
                }
            }
            return Math.max(0, deadlineNs - System.nanoTime());
        } finally {
            leave();
        }
    }

    /** Wakes the first waiter to check its condition again. Publish the change to the condition before calling this. */
    public void signal() {
        Thread waiter = first;
        if (waiter != null) {
            signalled = true;
            LockSupport.unpark(waiter);
        }
    }
}
