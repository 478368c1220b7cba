package dev.hawser.internal.stream;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.path.FileBytes;
import dev.hawser.internal.path.SharedSlabs;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Timing;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A range of a {@link SendLog} that lies in one buffer. It reaches from {@link #start} to the start of the next
 * segment, or to the end of the log. A writer fills in the fields before it links the segment, and from then on only
 * the loop changes them.
 */
final class LogSegment {
    private static final int CACHE_LINE = 64;
    private static final int BURST = 4096;

    /** Null if the segment is empty, or if its bytes went straight to a socket and the log keeps no copy. */
    final @Nullable Chunk chunk;

    final MemorySegment memory;

    /** How many bytes of the log it can hold. 0 for the application's own memory, to which no record can be added. */
    final int capacity;

    /** Whether the peer reads it in place. */
    final boolean shared;

    volatile @Nullable LogSegment next;
    long start;

    /** How many messages end before this segment. */
    long messagesBefore;

    /** A record's header that comes before the buffer's bytes, or 0. */
    long header;

    /** What it has taken from the node's budget. 0 for the one small buffer that each log has for free. */
    int charge;

    /** Whether its memory is wanted back soon, so that the frame that ends it asks for an acknowledgement at once. */
    boolean urgent;

    @Nullable
    InPlaceMessage inPlace;

    /** The bytes that the buffer lacks so far. */
    @Nullable
    FileBytes file;

    private @Nullable AcquiredBuffer acquiredBuffer;

    LogSegment(@Nullable Chunk chunk) {
        this(
                chunk,
                chunk == null ? MemorySegment.NULL : chunk.memory(),
                chunk == null || chunk.isInRegion() ? 0 : chunk.capacity() - Frames.ENVELOPE_ROOM);
    }

    private LogSegment(@Nullable Chunk chunk, MemorySegment memory, int capacity) {
        this.chunk = chunk;
        this.shared = chunk != null && SharedSlabs.contains(chunk);
        this.memory = memory;
        this.capacity = capacity;
    }

    /** Returns a segment for just the trailer of a request that is sent in place. */
    static LogSegment forTrailer(Chunk pooled) {
        return new LogSegment(pooled, pooled.memory().asSlice(0, Timing.BYTES), 0);
    }

    /** Returns a segment that takes over this one's buffer for one record of {@code length} bytes, which ends in a file. */
    LogSegment endingIn(FileBytes bytes, int length) {
        LogSegment segment = new LogSegment(chunk, memory.asSlice(0, length), 0);
        segment.charge = charge;
        segment.file = bytes;
        return segment;
    }

    /** Reads the bytes that lie in a file, for a path that needs them in the buffer. */
    void readFile() throws FabricException {
        Objects.requireNonNull(file).fill(Objects.requireNonNull(chunk), (int) memory.byteSize());
        dropFile();
    }

    void dropFile() {
        if (file != null) {
            file.release();
            file = null;
        }
    }

    /** Returns the segment for a buffer just taken from the pool. It stays attached to the buffer, for reuse. */
    static LogSegment in(Chunk pooled) {
        LogSegment segment = pooled.attachment() instanceof LogSegment kept ? kept : new LogSegment(pooled);
        pooled.attach(segment);
        segment.urgent = false;
        return segment;
    }

    boolean mayBeginLargeMessage() {
        return capacity > Pool.LARGE || header != 0;
    }

    /**
     * Writes to each cache line of the unused room from {@code offset} on, and returns where it stopped. The peer has read those lines, so each must be fetched from its CPU. That is several times quicker in one burst than message by message.
     */
    int ownCacheLines(int offset) {
        int end = Math.min(offset + BURST, capacity);
        for (int at = offset; at < end; at += CACHE_LINE) {
            Objects.requireNonNull(chunk).setWord(at, 0);
        }
        return end;
    }

    AcquiredBuffer acquiredBuffer() {
        if (acquiredBuffer == null) {
            acquiredBuffer = new AcquiredBuffer(null);
        }
        return acquiredBuffer;
    }
}
