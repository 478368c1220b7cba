package dev.hawser.internal.report;

import dev.hawser.Counter;

/** Counts that a part of a connection keeps for itself, and that {@link Counters} adds when it is read. */
public interface Tally {
    /** Returns 0 for a counter that it does not keep. Any thread may ask, and may get an answer that is a little old. */
    long get(Counter counter);
}
