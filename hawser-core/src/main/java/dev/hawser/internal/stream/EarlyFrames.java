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
 * Bytes of a log that arrived ahead of earlier ones, over another rail or after a failover. Each byte is stored once:
 * in the {@link PartialMessage} if it belongs there, and otherwise in an array. Runs on the loop.
 */
final class EarlyFrames {
    /** Bytes that follow each other in the log. {@code bytes} is null if they lie in the {@link PartialMessage}. */
    @SuppressWarnings("ArrayRecordComponent") // Runs are never compared.
    record Run(long position, int length, byte @Nullable [] bytes) {
        long end() {
            return position + length;
        }
    }

    /** Adjacent runs are joined up to this length, to keep the overhead per run small compared with its bytes. */
    private static final int JOIN_UP_TO = 1024;

    /**
     * A correct peer leaves at most one gap for each posted receive on each rail. This limit allows for all of them.
     */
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

    /** Moves runs from their arrays into the partial message's buffer, after that buffer has grown. */
    void moveIntoPartial() {
        for (Map.Entry<Long, Run> entry : runs.headMap(partial.end()).entrySet()) {
            Run run = entry.getValue();
            if (run.bytes != null && partial.place(MemorySegment.ofArray(run.bytes), run.position)) {
                entry.setValue(new Run(run.position, run.length, null));
            }
        }
    }

    /**
     * Returns by how many the runs exceed the number that {@code outstanding} contiguous bytes could need. Only gaps
     * can cause such an excess.
     *
     * @param outstanding the bytes that are granted and have not yet arrived in order
     */
    long gaps(long outstanding) {
        return Math.max(0, runs.size() - 2 * outstanding / JOIN_UP_TO);
    }

    /** Returns the position after the last byte. */
    long end() {
        return Objects.requireNonNull(runs.lastEntry()).getValue().end();
    }

    /** Removes and returns the first run if it starts at or before {@code position}. */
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
