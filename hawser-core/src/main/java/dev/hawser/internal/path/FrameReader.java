package dev.hawser.internal.path;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** Cuts a byte stream into frames. Whole frames are delivered in place; only one that is split gets copied. */
final class FrameReader {
    private final Pool pool;
    private final Path path;
    private final SpanReader span;
    private @Nullable Chunk partial;
    private int filled;

    FrameReader(Pool pool, Path path, SpanReader span) {
        this.span = span;
        this.pool = pool;
        this.path = path;
    }

    void feed(MemorySegment bytes, long from, int length) throws Violation, FabricException {
        int left = feedWhole(bytes, from, length);
        for (long end = from + length; left > 0; ) {
            left -= collect(bytes, end - left, left);
        }
    }

    /**
     * Like {@link #feed}, but leaves an incomplete frame that begins in these bytes. Returns how many bytes it left.
     */
    int feedWhole(MemorySegment bytes, long from, int length) throws Violation, FabricException {
        long at = from;
        long end = from + length;
        while (at < end && path.isOpen()) {
            int left = (int) (end - at);
            if (span.isActive()) {
                at += span.take(bytes, at, left);
                continue;
            }
            boolean hasHeader = partial == null && left >= Frames.HEADER;
            long lead = hasHeader ? Frames.word(bytes, at, 0) : 0;
            int whole = hasHeader ? Frames.length(lead, Frames.MAX_LENGTH) : Integer.MAX_VALUE;
            if (whole <= left) {
                path.deliver(bytes, at, lead);
                at += whole;
            } else if (partial != null) {
                at += collect(bytes, at, left);
            } else {
                return left;
            }
        }
        return 0;
    }

    void clear() {
        if (partial != null) {
            partial.release();
            partial = null;
        }
    }

    private int collect(MemorySegment bytes, long at, int available) throws Violation, FabricException {
        if (partial == null) {
            partial = pool.take(Frames.MAX_LENGTH);
            filled = 0;
        }
        Chunk frame = partial;
        int taken = Math.min(available, wanted(frame) - filled);
        MemorySegment.copy(bytes, at, frame.memory(), filled, taken);
        filled += taken;
        if (filled == wanted(frame)) {
            partial = null;
            try {
                path.deliver(frame.memory(), 0, Frames.word(frame.memory(), 0, 0));
            } finally {
                frame.release();
            }
        }
        return taken;
    }

    private int wanted(Chunk frame) throws Violation {
        return filled < Frames.HEADER
                ? Frames.HEADER
                : Frames.length(Frames.word(frame.memory(), 0, 0), Frames.MAX_LENGTH);
    }
}
