package dev.hawser.interop.ceph;

import dev.hawser.spi.verbs.Waits;
import java.util.concurrent.TimeUnit;

/** Has an application's thread wait for the loop. */
final class Monitors {
    private Monitors() {}

    /** Waits once on a monitor that the caller holds, and returns the time that is left. The caller must look again. */
    static long await(Object monitor, String operation, long timeoutNs) throws InterruptedException {
        Waits.refuseOnLoop(operation);
        long startNs = System.nanoTime();
        TimeUnit.NANOSECONDS.timedWait(monitor, timeoutNs);
        return timeoutNs - (System.nanoTime() - startNs);
    }
}
