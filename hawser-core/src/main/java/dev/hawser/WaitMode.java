package dev.hawser;

/** How a loop thread waits for work. With one CPU it always sleeps. */
public enum WaitMode {
    /** Spins for {@link Option#SPIN_TIME} after the last work, then sleeps. */
    ADAPTIVE,
    /** Never sleeps: the lowest latency, for a whole core. */
    SPIN,
    /** Sleeps as soon as there is no work. */
    SLEEP
}
