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

    /** Runs one turn, and returns the amount of work done. */
    public int turn(long longestSleepNs) {
        int done = loop.turn(maySleep ? longestSleepNs : 0);
        if (done > 0) {
            lastWorkNs = loop.lastReadNs();
            // Before sleeping, spend one more turn to see the completion queues empty. With only sockets, that extra
            // turn would cost a system call.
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
