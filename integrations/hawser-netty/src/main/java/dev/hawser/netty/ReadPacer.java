package dev.hawser.netty;

import java.util.function.LongSupplier;

/**
 * Keeps the two ends of a connection from taking turns. If a batch of requests is read whole and then answered whole,
 * each end idles while the other works, and the batch stays together for good. So a batch that keeps the pipeline busy
 * is read in two rounds, and the peer gets the first answers while this end works on the rest.
 */
final class ReadPacer {
    /** Netty's own first read is this long, so no pipeline can count on getting more in one piece. */
    private static final int SMALLEST_BATCH = 2048;

    /** Anything longer is more likely a stream, which overlaps by itself. */
    private static final int LARGEST_BATCH = 32 * 1024;

    /** Many times what another round and another flush cost. */
    private static final long BUSY_NS = 40_000;

    private final LongSupplier clock;
    private boolean busy;
    private boolean halved;
    private boolean timed;
    private long startNs;

    ReadPacer(LongSupplier clock) {
        this.clock = clock;
    }

    /** Returns the most bytes that the round may read. {@link #endRound} must follow. */
    int beginRound(int waitingBytes) {
        timed = !halved && waitingBytes > SMALLEST_BATCH && waitingBytes <= LARGEST_BATCH;
        halved = timed && busy;
        startNs = timed ? clock.getAsLong() : 0;
        return halved ? waitingBytes / 2 : Integer.MAX_VALUE;
    }

    void endRound() {
        if (timed) {
            busy = clock.getAsLong() - startNs >= (halved ? BUSY_NS / 2 : BUSY_NS);
        }
    }
}
