package dev.hawser.tests.contract;

import com.sun.management.ThreadMXBean;
import dev.hawser.internal.fabric.FabricException;
import java.lang.management.ManagementFactory;

/** Counts the heap that a piece of code takes, in fewer rounds than would bring in C2 and its escape analysis. */
final class Allocations {
    private static final int BATCHES = 4;
    private static final int ROUNDS = 200;
    static final int ALL_ROUNDS = BATCHES * ROUNDS;

    interface Round {
        void run() throws FabricException;
    }

    private Allocations() {}

    /**
     * Returns the least that a batch of rounds took. The JDK allocates once to link a call site, and once to specialise
     * a handle on its 128th call, but what a call itself allocates is in every batch.
     */
    static long inSteadyState(Round round) throws FabricException {
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long least = Long.MAX_VALUE;
        for (int batch = 0; batch < BATCHES; batch++) {
            long before = threads.getCurrentThreadAllocatedBytes();
            for (int i = 0; i < ROUNDS; i++) {
                round.run();
            }
            least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
        }
        return least;
    }
}
