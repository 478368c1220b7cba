package dev.hawser.internal.loop;

import java.util.concurrent.locks.LockSupport;

/** Drives a loop with a thread of its own. */
public final class LoopThread {
    /** Keeps a failure that lasts from taking a whole CPU. */
    private static final long PAUSE_NS = 1_000_000;

    private LoopThread() {}

    /** Starts the thread. See {@link IdleStrategy} for {@code spinNs}. */
    public static Thread start(String name, Loop loop, long spinNs) {
        return Thread.ofPlatform()
                .name(name)
                .daemon()
                .inheritInheritableThreadLocals(false)
                .start(() -> run(loop, spinNs));
    }

    private static void run(Loop loop, long spinNs) {
        loop.enter();
        IdleStrategy pacer = new IdleStrategy(loop, spinNs);
        while (!loop.isStopped()) {
            try {
                pacer.turn(Long.MAX_VALUE);
            } catch (Throwable e) {
                // With no heap, the JVM can fail between a turn's guards: to link a call, or to leave compiled code.
                loop.uncaught(e);
                LockSupport.parkNanos(PAUSE_NS);
            }
        }
        loop.leave();
    }
}
