package dev.hawser.internal.loop;

/** Runs a loop's turns so that it spins for a while after work, and then sleeps. */
public final class IdleStrategy {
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

    /** Returns the work done. */
    public int turn(long longestSleepNs) {
        int done = loop.turn(maySleep ? longestSleepNs : 0);
        if (done > 0) {
            lastWorkNs = loop.lastReadNs();
            // A completion queue has to be seen empty first. For sockets, that would cost a system call.
            maySleep = spinNs == 0 && !loop.hasSource();
        } else {
            maySleep = loop.lastReadNs() - lastWorkNs >= spinNs;
            if (!maySleep) {
                Thread.onSpinWait();
            }
        }
        return done;
    }
}
