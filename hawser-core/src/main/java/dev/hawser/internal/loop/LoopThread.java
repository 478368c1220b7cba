package dev.hawser.internal.loop;

/** Drives a loop with a thread of its own, which spins for a while after work and then sleeps. */
public final class LoopThread {
    private LoopThread() {}

    /** Starts the thread. {@code spinNs} is 0 never to spin, and {@link Long#MAX_VALUE} never to sleep. */
    public static Thread start(String name, Loop loop, long spinNs) {
        return Thread.ofPlatform()
                .name(name)
                .daemon()
                .inheritInheritableThreadLocals(false)
                .start(() -> run(loop, spinNs));
    }

    private static void run(Loop loop, long spinNs) {
        loop.enter();
        long lastWorkNs = loop.nowNs();
        boolean maySleep = false;
        while (!loop.isStopped()) {
            if (loop.turn(maySleep) > 0) {
                lastWorkNs = loop.nowNs();
                // A completion queue has to be seen empty first. Sockets do not, and a further turn would be a
                // system call.
                maySleep = spinNs == 0 && !loop.hasSource();
            } else {
                maySleep = loop.nowNs() - lastWorkNs >= spinNs;
                if (!maySleep) {
                    Thread.onSpinWait();
                }
            }
        }
        loop.leave();
    }
}
