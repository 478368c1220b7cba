package dev.hawser.bench;

import java.io.IOException;
import java.util.Map;

/** A program that can run a case between a site's two ends. */
interface Contender {
    /**
     * One run's outcome.
     *
     * @param leastPackets how many RDMA packets the client's device must have counted, if RDMA carried the run
     * @param extras further figures, by their JSON names
     */
    record Sample(double value, long leastPackets, Map<String, Double> extras) {}

    /** Says how it runs at that site. */
    String name(Site site);

    Sample run(Site site, Settings settings) throws IOException, InterruptedException;
}
