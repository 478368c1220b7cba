package dev.hawser.internal.loop;

/** Runs a loop's turns so that it spins for a while after work, and then sleeps. */
public final class IdleStrategy {
    /** The work of a notification, the message, an answer and an earlier send's completion. */
    private static final int LONE_MESSAGE = 4;

    private final Loop loop;
    private final long spinNs;
    private long lastWorkNs;
    private boolean maySleep;

    /** {@code spinNs} is 0 never to spin, and {@link Long#MAX_VALUE} never to sleep. */
    public IdleStrategy(Loop loop, long spinNs) {
        this.loop = loop;
        this.spinNs = spinNs;
        this.lastWorkNs = loop.lastReadNs();
    }

    /** Runs one turn, and returns the amount of work done. */
    public int turn(long longestSleepNs) {
        int done = loop.turn(maySleep ? longestSleepNs : 0);
        if (done > 0) {
            lastWorkNs = loop.lastReadNs();
            // Before sleeping, spend one more turn to see the completion queues empty. That is not worth it after
            // a lone message, and with only sockets it would cost a system call.
            maySleep = spinNs == 0 && (!loop.hasSource() || (done <= LONE_MESSAGE && loop.wokeForInput()));
        } else {
            maySleep = loop.lastReadNs() - lastWorkNs >= spinNs;
            if (!maySleep) {
                Thread.onSpinWait();
            }
        }
        return done;
    }
}
