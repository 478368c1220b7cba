package dev.hawser.internal.report;

import dev.hawser.Counter;
import java.util.concurrent.atomic.AtomicLongArray;
import org.jspecify.annotations.Nullable;

/** Counters that one loop writes and any thread reads. */
public final class Counters {
    private static final int KINDS = Counter.values().length;

    private final AtomicLongArray values = new AtomicLongArray(KINDS);
    private final @Nullable Counters total;

    /** Whatever is added here is also added to {@code total}, which the same loop must write. */
    public Counters(@Nullable Counters total) {
        this.total = total;
    }

    @SuppressWarnings("EnumOrdinal") // The index never leaves this object.
    public void add(Counter counter, long amount) {
        values.setOpaque(counter.ordinal(), values.getPlain(counter.ordinal()) + amount);
        if (total != null) {
            total.add(counter, amount);
        }
    }

    @SuppressWarnings("EnumOrdinal")
    public long get(Counter counter) {
        return values.getOpaque(counter.ordinal());
    }
}
