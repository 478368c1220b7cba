package dev.hawser.bench;

import java.io.IOException;
import java.util.Map;

/** A program that can run a case between a site's two ends. */
interface Contender {
    /**
     * One run's outcome.
     *
     * @param leastPackets how many RDMA packets the devices must have received, if RDMA carried the run
     * @param extras further figures, by their JSON names
     */
    record Sample(double value, long leastPackets, Map<String, Double> extras) {}

    String name();

    /** Starts a server and a client, and leaves neither running. */
    Sample run(Site site, Settings settings) throws IOException, InterruptedException;
}
