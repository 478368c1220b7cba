package dev.hawser.internal.stream;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Bytes of a log that have overtaken others, on another rail or after a failover. Each is kept once: in the message that
 * is being joined if it belongs there, or else in an array. On the loop.
 */
final class EarlyFrames {
    /** Bytes that follow each other in the log. {@code bytes} is null if they lie in the {@link PartialMessage}. */
    @SuppressWarnings("ArrayRecordComponent") // Runs are never compared.
    record Run(long position, int length, byte @Nullable [] bytes) {
        long end() {
            return position + length;
        }
    }

    /** Neighbours are joined up to this length, so that what a run costs beside its bytes stays small. */
    private static final int JOIN_UP_TO = 1024;

    /** An honest peer leaves at most one gap for each receive on each rail. This allows for all of them. */
    static final int MAX_GAPS = 2048;

    private final NavigableMap<Long, Run> runs = new TreeMap<>();
    private final PartialMessage partial;

    EarlyFrames(PartialMessage partial) {
        this.partial = partial;
    }

    void add(long position, MemorySegment frame, long at, int length) {
        long end = position + length;
        for (long next = position; next < end; ) {
            Map.Entry<Long, Run> before = runs.floorEntry(next);
            if (before != null && before.getValue().end() > next) {
                next = before.getValue().end();
                continue;
            }
            int count = (int) (Math.min(end, Objects.requireNonNullElse(runs.higherKey(next), end)) - next);
            MemorySegment bytes = frame.asSlice(at + next - position, count);
            Run run = new Run(next, count, partial.place(bytes, next) ? null : bytes.toArray(ValueLayout.JAVA_BYTE));
            runs.put(next, run);
            joinWithNext(run);
            if (before != null) {
                joinWithNext(before.getValue());
            }
            next += count;
        }
    }

    /** The partial message has a larger buffer now, which takes over the runs that lie in it. */
    void moveIntoPartial() {
        for (Map.Entry<Long, Run> entry : runs.headMap(partial.end()).entrySet()) {
            Run run = entry.getValue();
            if (run.bytes != null && partial.place(MemorySegment.ofArray(run.bytes), run.position)) {
                entry.setValue(new Run(run.position, run.length, null));
            }
        }
    }

    /** Returns how many more runs it has than frames without gaps could make, when the grant has so much left. */
    long gaps(long outstanding) {
        return Math.max(0, runs.size() - 2 * outstanding / JOIN_UP_TO);
    }

    /** Returns the position after the last byte. */
    long end() {
        return Objects.requireNonNull(runs.lastEntry()).getValue().end();
    }

    /** Removes and returns the first run if it starts by {@code position}. */
    @Nullable
    Run takeStartingBy(long position) {
        return runs.firstKey() > position ? null : runs.remove(runs.firstKey());
    }

    boolean isEmpty() {
        return runs.isEmpty();
    }

    private void joinWithNext(Run run) {
        Run next = runs.get(run.end());
        if (next == null) {
            return;
        }
        int length = run.length + next.length;
        byte[] bytes = null;
        if (run.bytes != null && next.bytes != null && length <= JOIN_UP_TO) {
            bytes = Arrays.copyOf(run.bytes, length);
            System.arraycopy(next.bytes, 0, bytes, run.length, next.length);
        } else if (run.bytes != null || next.bytes != null) {
            return;
        }
        runs.put(run.position, new Run(run.position, length, bytes));
        runs.remove(next.position);
    }
}
