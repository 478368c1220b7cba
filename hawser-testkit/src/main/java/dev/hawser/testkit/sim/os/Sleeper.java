package dev.hawser.testkit.sim.os;

import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/**
 * A thread of a process that may block in a call. It is a real thread, but it runs only while the world's thread waits
 * for it, so a run stays deterministic.
 */
public final class Sleeper {
    private static final ThreadLocal<@Nullable Sleeper> CURRENT = new ThreadLocal<>();

    /** Unwinds a thread that is still blocked when its process or its world ends. */
    private static final class WorldEnded extends Error {
        private static final long serialVersionUID = 1;
    }

    final SimProcess process;
    private final Semaphore mayRun = new Semaphore(0);
    private final Semaphore hasStopped = new Semaphore(0);
    private boolean abandoned;

    private Sleeper(SimProcess process) {
        this.process = process;
    }

    /** Runs an action until it ends or blocks. */
    public static void start(SimProcess process, Runnable action) {
        Sleeper sleeper = new Sleeper(process);
        Thread.startVirtualThread(() -> sleeper.run(action));
        sleeper.hasStopped.acquireUninterruptibly();
    }

    /** Returns the calling thread's sleeper, or null if that thread must not block. */
    public static @Nullable Sleeper current() {
        return CURRENT.get();
    }

    /** Blocks until {@link #wake}. Only this sleeper's own thread may call it. */
    public void sleep() {
        process.world().sleepers().add(this);
        hasStopped.release();
        mayRun.acquireUninterruptibly();
        if (abandoned) {
            throw new WorldEnded();
        }
    }

    public void wake(long delayNs) {
        process.runAfter(delayNs, this::resume);
    }

    void abandon() {
        abandoned = true;
        resume();
    }

    private void resume() {
        process.world().sleepers().remove(this);
        mayRun.release();
        hasStopped.acquireUninterruptibly();
    }

    private void run(Runnable action) {
        CURRENT.set(this);
        try {
            action.run();
        } catch (RuntimeException | Error e) {
            if (!abandoned) {
                process.world().violation(process, "an offloaded call threw " + e);
            }
        } finally {
            hasStopped.release();
        }
    }
}
