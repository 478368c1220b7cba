package dev.hawser.tests.sim;

/** The pauses of an application that polls: short while it gets somewhere, and longer each time that it does not. */
final class Backoff {
    private static final long FIRST_NS = 20_000;
    private static final long LAST_NS = 300_000_000;

    private long pauseNs = FIRST_NS;

    long nextNs(boolean progressed) {
        pauseNs = progressed ? FIRST_NS : Math.min(2 * pauseNs, LAST_NS);
        return pauseNs;
    }
}
