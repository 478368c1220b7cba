package dev.hawser.internal.loop;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A line of application threads that wait for something. Only the first in line is woken and looks, so they go in
 * order, at constant cost each. A lone waiter allocates nothing.
 */
public final class WaitQueue {
    /** A timeout that never passes. */
    public static final long FOREVER = Long.MAX_VALUE;

    private final ReentrantLock line = new ReentrantLock(true);
    private volatile @Nullable Thread first;
    private volatile boolean signalled;

    /** Converts a caller's timeout, which may be too long to count in nanoseconds. */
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
        return first != null || line.hasQueuedThreads();
    }

    /** Waits to be first in line, and returns false if the deadline passed. Otherwise {@link #leave} must follow. */
    public boolean enter(long deadlineNs) throws InterruptedException {
        if (!line.tryLock(deadlineNs - System.nanoTime(), TimeUnit.NANOSECONDS)) {
            return false;
        }
        first = Thread.currentThread();
        signalled = false;
        return true;
    }

    /**
     * For the first in line: waits for a {@link #signal} since it entered or last woke, and returns false if the deadline
     * passed. So it must look after entering, and after each wait.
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
        line.unlock();
    }

    /** Waits in line until {@code condition} holds, and returns the time left, or -1 if the timeout passed first. */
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

    /** Has the first in line look again. What it looks at must have been published before. */
    public void signal() {
        Thread waiter = first;
        if (waiter != null) {
            signalled = true;
            LockSupport.unpark(waiter);
        }
    }
}
