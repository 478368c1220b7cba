package dev.hawser.internal.loop;

import java.util.concurrent.locks.LockSupport;

/** Drives a loop with a thread of its own. */
public final class LoopThread {
    /** The pause after a failed turn, so that a persistent failure does not take a whole CPU. */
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
        IdleStrategy idleStrategy = new IdleStrategy(loop, spinNs);
        while (!loop.isStopped()) {
            try {
                idleStrategy.turn(Long.MAX_VALUE);
            } catch (Throwable e) {
                // With no heap left, the JVM can throw outside a turn's try blocks, when it links a call or deoptimises
                // compiled code.
                loop.uncaught(e);
                LockSupport.parkNanos(PAUSE_NS);
            }
        }
        loop.leave();
    }
}
