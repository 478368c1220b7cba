package dev.hawser.internal.stream;

import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.wire.Frames;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * A stretch of a {@link SendLog} that lies in one buffer. It reaches from its start to that of the next, or to the end of
 * the log. A writer fills in the fields before it links the segment, and from then on only the loop changes them.
 */
final class LogSegment {
    /** Null if the log does not keep these bytes: there are none, or a socket has taken them for good. */
    final @Nullable Chunk chunk;

    final MemorySegment memory;

    /** The bytes of log that it can hold. 0 for the application's own memory, to which no record can be added. */
    final int capacity;

    volatile @Nullable LogSegment next;
    long start;

    /** The messages that end before its start, and their payload. */
    long messagesBefore;

    long bytesBefore;

    /** A record's header that comes before the buffer's bytes, or 0. */
    long header;

    /** What it has taken from the node's budget. 0 for the one small buffer that each log has for free. */
    int charge;

    /** Whether someone is waiting to have its memory back. */
    boolean urgent;

    @Nullable
    InPlaceMessage inPlace;

    private @Nullable AcquiredBuffer acquiredBuffer;

    LogSegment(@Nullable Chunk chunk) {
        this.chunk = chunk;
        this.memory = chunk == null ? MemorySegment.NULL : chunk.memory();
        this.capacity = chunk == null || chunk.isInRegion() ? 0 : chunk.capacity() - Frames.ENVELOPE_ROOM;
    }

    /** Returns the segment for a buffer that was just taken from the pool. Each buffer keeps its own. */
    static LogSegment in(Chunk pooled) {
        LogSegment segment = pooled.attachment() instanceof LogSegment kept ? kept : new LogSegment(pooled);
        pooled.attach(segment);
        segment.urgent = false;
        return segment;
    }

    AcquiredBuffer acquiredBuffer() {
        if (acquiredBuffer == null) {
            acquiredBuffer = new AcquiredBuffer(null);
        }
        return acquiredBuffer;
    }
}
