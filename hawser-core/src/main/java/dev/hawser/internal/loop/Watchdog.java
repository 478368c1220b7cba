package dev.hawser.internal.loop;

import dev.hawser.internal.fabric.StandbyThread;
import java.lang.System.Logger.Level;

/**
 * Logs a warning with the loop thread's stack when a loop has spent a second in one turn. Each such turn is
 * logged once.
 */
public final class Watchdog implements Runnable {
    /**
     * The ticks in a second. The watchdog counts ticks rather than reading the clock, so that a pause of the whole JVM
     * is not blamed on a handler.
     */
    private static final long TICKS = 1_000_000_000 / StandbyThread.TICK_NS;

    private final Loop loop;
    private long seenTurn;
    private long ticks;

    public Watchdog(Loop loop) {
        this.loop = loop;
    }

    @Override
    public void run() {
        Thread thread = loop.busyThread();
        long turn = loop.turns();
        ticks = thread != null && turn == seenTurn ? ticks + 1 : 0;
        seenTurn = turn;
        if (thread != null && ticks == TICKS) {
            Throwable where = new Throwable("the stack of " + thread.getName());
            where.setStackTrace(thread.getStackTrace());
            ErrorLog.LOG.log(
                    Level.WARNING,
                    thread.getName() + " has been blocked for a second, which stops all of its connections;"
                            + " move slow work out of the handler",
                    where);
        }
    }
}
