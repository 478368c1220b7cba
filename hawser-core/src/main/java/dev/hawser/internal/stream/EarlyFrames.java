package dev.hawser.internal.stream;

import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Bytes of a log that have overtaken others, on another rail or after a failover. Each is kept once. On the loop. */
final class EarlyFrames {
    /** Bytes that follow each other in the log. */
    static final class Run {
        final long position;
        final MemorySegment memory;
        int length;

        private Run(long position, int capacity) {
            this.position = position;
            this.memory = MemorySegment.ofArray(new byte[capacity]);
        }
    }

    /** Short frames that follow each other share a run, so that what a run costs beside its bytes stays small. */
    private static final int LEAST_RUN = 512;

    /** An honest peer leaves at most one gap for each receive on each rail. This allows for all of them. */
    static final int FOR_GAPS = 256 * 1024;

    private final NavigableMap<Long, Run> runs = new TreeMap<>();
    private long held;

    void add(long position, MemorySegment frame, long at, int length) {
        long end = position + length;
        for (long next = position; next < end; ) {
            Map.Entry<Long, Run> before = runs.floorEntry(next);
            Run run = before == null ? null : before.getValue();
            long runEnd = run == null ? -1 : run.position + run.length;
            if (runEnd > next) {
                next = runEnd;
                continue;
            }
            int count = (int) (Math.min(end, Objects.requireNonNullElse(runs.higherKey(next), end)) - next);
            if (run == null || runEnd < next || run.length + count > run.memory.byteSize()) {
                run = new Run(next, Math.max(count, LEAST_RUN));
                runs.put(next, run);
                held += run.memory.byteSize();
            }
            MemorySegment.copy(frame, at + next - position, run.memory, run.length, count);
            run.length += count;
            next += count;
        }
    }

    /** Returns what it holds beyond what frames without gaps could take, when the grant has so much left. */
    long excess(long outstanding) {
        return Math.max(0, held - 2 * outstanding);
    }

    /** Returns the position after the last byte. */
    long end() {
        Run last = Objects.requireNonNull(runs.lastEntry()).getValue();
        return last.position + last.length;
    }

    /** Removes and returns the first run if it starts by {@code position}. */
    @Nullable
    Run takeStartingBy(long position) {
        if (runs.firstKey() > position) {
            return null;
        }
        Run run = Objects.requireNonNull(runs.pollFirstEntry()).getValue();
        held -= run.memory.byteSize();
        return run;
    }

    boolean isEmpty() {
        return runs.isEmpty();
    }
}
