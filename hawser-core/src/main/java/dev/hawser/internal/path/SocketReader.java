package dev.hawser.internal.path;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Reads a socket into the loop's shared buffer, except that the rest of a large frame is read straight into memory from
 * a {@link FrameAllocator}. That read also takes the next frame's header, so each of a series of large frames costs one
 * system call and no copy. The bytes of a span are read straight into their message, where it has a buffer.
 */
final class SocketReader {
    private static final int MIN_LARGE_FRAME = 16 * 1024;

    /** The limit on a read into the shared buffer after a large frame, since the next is probably large too. */
    private static final int SHORT_READ_BYTES = 1024;

    private final Path path;
    private final FrameReader reader;
    private final SpanReader span;
    private @Nullable FrameAllocator allocator;
    private @Nullable MemorySegment largeFrame;
    private int filled;
    private boolean afterLargeFrame;
    private boolean behind;

    SocketReader(Pool pool, Path path, SpanReader span) {
        this.reader = new FrameReader(pool, path, span);
        this.span = span;
        this.path = path;
    }

    void readLargeFramesInto(FrameAllocator target) {
        allocator = target;
    }

    /** Reads once and delivers the frames that are whole. Returns the result of {@link StreamSocket#read}. */
    int read(StreamSocket socket, MemorySegment shared) throws FabricException, Violation {
        MessageBuffer target = span.target();
        if (target != null) {
            int room = span.room(target);
            int count = span.read(socket, target);
            behind = count == room;
            afterLargeFrame = true;
            return count;
        }
        MemorySegment frame = largeFrame;
        int room = (int)
                (frame != null
                        ? frame.byteSize() - filled
                        : afterLargeFrame ? SHORT_READ_BYTES : shared.byteSize() - Pool.SMALL);
        int count = frame != null ? socket.read(frame, filled, room) : socket.read(shared, Pool.SMALL, room);
        behind = count == room && (frame != null || afterLargeFrame);
        if (count > 0) {
            afterLargeFrame = frame != null;
            feed(shared, frame != null ? continueLargeFrame(frame, count, shared) : count);
        }
        return count;
    }

    /** Returns whether the last read was limited on purpose and reached its limit, so that more is probably waiting. */
    boolean isBehind() {
        return behind;
    }

    void clear() {
        reader.clear();
        if (largeFrame != null) {
            largeFrame = null;
            Objects.requireNonNull(allocator).free();
        }
    }

    /** Delivers the frame if it is whole now, and returns how many bytes after it have been moved to {@code shared}. */
    private int continueLargeFrame(MemorySegment frame, int count, MemorySegment shared) throws Violation {
        int length = (int) frame.byteSize() - Frames.HEADER;
        filled += count;
        if (filled < length) {
            return 0;
        }
        largeFrame = null;
        try {
            path.deliver(frame, 0, Frames.word(frame, 0, 0));
            if (!path.isOpen()) {
                return 0;
            }
            MemorySegment.copy(frame, length, shared, Pool.SMALL, filled - length);
            return filled - length;
        } finally {
            Objects.requireNonNull(allocator).free();
        }
    }

    private void feed(MemorySegment shared, int count) throws FabricException, Violation {
        int left = reader.feedWhole(shared, Pool.SMALL, count);
        long at = (long) Pool.SMALL + count - left;
        int length = allocator != null && left >= Frames.HEADER ? Frames.length(Frames.word(shared, at, 0)) : 0;
        MemorySegment frame =
                length >= MIN_LARGE_FRAME ? Objects.requireNonNull(allocator).allocate(length + Frames.HEADER) : null;
        if (frame != null) {
            largeFrame = frame;
            MemorySegment.copy(shared, at, frame, 0, left);
            filled = left;
        } else {
            reader.feed(shared, at, left);
        }
    }
}
