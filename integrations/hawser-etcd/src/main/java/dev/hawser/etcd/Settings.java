package dev.hawser.etcd;

import io.etcd.jetcd.ClientBuilder;
import java.time.Duration;
import java.util.List;

/** A membership's settings, and the intervals that follow from its time to live. */
record Settings(String name, List<String> addresses, String prefix, Duration timeToLive, ClientBuilder client) {
    private static final long LONGEST_CALL_NS = 5_000_000_000L;
    private static final long RETRY_NS = 200_000_000;

    /**
     * The renewal interval: a quarter of the time to live, so that one call may time out and the next is still in time.
     */
    long beatNs() {
        return timeToLive.toNanos() / 4;
    }

    long callNs() {
        return Math.min(timeToLive.toNanos() / 2, LONGEST_CALL_NS);
    }

    long retryNs() {
        return RETRY_NS;
    }
}
