package dev.hawser.internal.loop;

import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Parks application threads until a condition holds. It takes no lock, and a lone waiter allocates nothing. */
public final class Gate {
    /** A timeout that never passes. */
    public static final long FOREVER = Long.MAX_VALUE;

    private final AtomicReference<@Nullable Thread> first = new AtomicReference<>();
    private final Queue<Thread> others = new ConcurrentLinkedQueue<>();
    private final BooleanSupplier condition;

    /** {@code condition} must read volatile state, and whoever changes that state must then call {@link #signal}. */
    public Gate(BooleanSupplier condition) {
        this.condition = condition;
    }

    /** Converts a caller's timeout, which may be too long to count in nanoseconds. */
    public static long nanos(Duration timeout) {
        return Math.max(0, TimeUnit.NANOSECONDS.convert(timeout));
    }

    /** Throws if the caller is a loop thread, where waiting would stop every connection. */
    public static void refuseOnLoop(String operation) {
        if (Loop.current() != null) {
            throw new IllegalStateException(operation + " would block a loop thread: use its non-blocking form here");
        }
    }

    /** Waits for the condition, and returns the time left, or -1 if the timeout passed first. */
    public long await(String operation, long timeoutNs) throws InterruptedException {
        refuseOnLoop(operation);
        Thread self = Thread.currentThread();
        boolean alone = first.compareAndSet(null, self);
        if (!alone) {
            others.add(self);
        }
        try {
            long startNs = System.nanoTime();
            long leftNs = timeoutNs;
            while (!condition.getAsBoolean()) {
                if (Thread.interrupted()) {
                    throw new InterruptedException(operation + " was interrupted");
                }
                if (leftNs <= 0) {
                    return -1;
                }
                LockSupport.parkNanos(this, leftNs);
                leftNs = timeoutNs - (System.nanoTime() - startNs);
            }
            return Math.max(0, leftNs);
        } finally {
            if (alone) {
                first.set(null);
            } else {
                others.remove(self);
            }
        }
    }

    /** Has every waiter look at the condition again. */
    public void signal() {
        LockSupport.unpark(first.get());
        if (!others.isEmpty()) {
            others.forEach(LockSupport::unpark);
        }
    }
}
