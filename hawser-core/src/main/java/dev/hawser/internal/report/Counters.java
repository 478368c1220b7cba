package dev.hawser.internal.report;

import dev.hawser.Counter;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/** Counters that one loop writes and any thread reads. */
public final class Counters {
    private static final int KINDS = Counter.values().length;
    private static final VarHandle VALUE = MethodHandles.arrayElementVarHandle(long[].class);

    // The loop writes these plainly: through a VarHandle, counting took a fifth of a message's instructions.
    private final long[] values = new long[KINDS];
    private final long[] totals;

    /** Whatever is added here is also added to {@code total}, which the same loop must write. */
    public Counters(@Nullable Counters total) {
        this.totals = total == null ? new long[KINDS] : total.values;
    }

    @SuppressWarnings("EnumOrdinal") // The index never leaves this object.
    public void add(Counter counter, long amount) {
        values[counter.ordinal()] += amount;
        totals[counter.ordinal()] += amount;
    }

    /** Counts a connection's end: as a close that took so long, or as a handshake error if it never opened. */
    public void addEnd(boolean opened, long closingNs) {
        add(opened ? Counter.CONNECTIONS_CLOSED : Counter.HANDSHAKE_ERRORS, 1);
        add(Counter.CLOSE_NANOS, opened ? closingNs : 0);
    }

    @SuppressWarnings("EnumOrdinal")
    public long get(Counter counter) {
        return (long) VALUE.getOpaque(values, counter.ordinal());
    }
}
