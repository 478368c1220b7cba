package dev.hawser.internal.fabric;

import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * One thread for the process, alive while any node is open. It runs the nodes' periodic checks, and the blocking calls
 * for which no thread of their own could be started. Thread-safe.
 */
public final class StandbyThread {
    public static final long TICK_NS = 250_000_000;

    private static final Queue<Runnable> CALLS = new ConcurrentLinkedQueue<>();
    private static final List<Runnable> CHECKS = new CopyOnWriteArrayList<>();
    private static @Nullable Thread thread;
    private static boolean running;

    private StandbyThread() {}

    /**
     * Runs {@code check} once a tick until it is removed. Throws {@link OutOfMemoryError} if the thread cannot start.
     */
    public static synchronized void add(Runnable check) {
        if (!running) {
            thread = Thread.ofPlatform()
                    .name("hawser-standby")
                    .daemon()
                    .inheritInheritableThreadLocals(false)
                    .start(StandbyThread::serve);
            running = true;
        }
        CHECKS.add(check);
    }

    public static synchronized void remove(Runnable check) {
        CHECKS.remove(check);
        if (CHECKS.isEmpty()) {
            LockSupport.unpark(thread);
        }
    }

    /** Waits a moment for the thread to end, if the last node has closed. */
    public static void awaitEnd() throws InterruptedException {
        Thread last;
        synchronized (StandbyThread.class) {
            last = CHECKS.isEmpty() ? thread : null;
        }
        if (last != null) {
            last.join(Duration.ofSeconds(1));
        }
    }

    /** Queues a call for the thread. Returns false if the thread is not running, because no node is open. */
    static synchronized boolean offer(Runnable blockingCall) {
        if (running) {
            CALLS.add(blockingCall);
            LockSupport.unpark(thread);
        }
        return running;
    }

    private static synchronized boolean isNeeded() {
        running = !CHECKS.isEmpty() || !CALLS.isEmpty();
        return running;
    }

    private static void serve() {
        long nextTickNs = System.nanoTime();
        while (isNeeded()) {
            try {
                Runnable call = CALLS.poll();
                if (call != null) {
                    call.run();
                } else if (System.nanoTime() - nextTickNs >= 0) {
                    nextTickNs = System.nanoTime() + TICK_NS;
                    CHECKS.forEach(Runnable::run);
                } else {
                    LockSupport.parkNanos(nextTickNs - System.nanoTime());
                }
            } catch (Throwable _) {
                // Calls and checks report their own failures. Only a lack of heap gets here, and that must not end
                // the thread.
            }
        }
    }
}
