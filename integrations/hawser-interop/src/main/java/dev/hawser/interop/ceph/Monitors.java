package dev.hawser.interop.ceph;

import dev.hawser.spi.verbs.Waits;
import java.util.concurrent.TimeUnit;

/** Lets an application thread wait on a monitor that the loop notifies. */
final class Monitors {
    private Monitors() {}

    /**
     * Waits once on a monitor that the caller holds, and returns the time that is left. The caller must check its
     * condition again.
     */
    static long await(Object monitor, String operation, long timeoutNs) throws InterruptedException {
        Waits.refuseOnLoop(operation);
        long startNs = System.nanoTime();
        TimeUnit.NANOSECONDS.timedWait(monitor, timeoutNs);
        return timeoutNs - (System.nanoTime() - startNs);
    }
}
