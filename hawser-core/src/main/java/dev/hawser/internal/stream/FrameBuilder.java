package dev.hawser.internal.stream;

import dev.hawser.internal.fabric.Copies;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Records;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Packs messages into frames, in pooled buffers from which the device then reads. The newest frame stays open for more
 * records until it is sent, so messages share a SEND exactly when they were waiting anyway. Runs on the loop.
 */
final class FrameBuilder {
    /** Where the payload lies in a buffer that was filled elsewhere, to leave room for the headers. */
    static final int PAYLOAD_OFFSET = Frames.STREAM_HEADER + Records.HEADER;

    /** The largest message that fits in one frame. */
    static final int ONE_FRAME = Frames.MAX_LENGTH - PAYLOAD_OFFSET;

    private static final int SLICE = 64 * 1024;

    /** Up to this size, copying a message into a waiting frame is cheaper than a SEND of its own. */
    private static final int WORTH_COPYING = 1024;

    private final Pool pool;
    private final SendLog log;
    private @Nullable Chunk tail;
    private int position;
    private boolean claimed;

    /** The buffer of a claim that another message has overtaken. */
    private @Nullable Chunk displaced;

    private int unused;

    FrameBuilder(Pool pool, SendLog log) {
        this.pool = pool;
        this.log = log;
    }

    /** Makes room for a message of at most {@link #ONE_FRAME} bytes, and returns its payload's offset in the tail. */
    int reserve(int size) throws FabricException {
        int padded = Records.padded(size);
        if (tail == null || claimed || nextPayload() + padded > tail.capacity()) {
            replaceTail(pool.take(log.hasUnsent() ? Pool.LARGE : PAYLOAD_OFFSET + padded));
        }
        return nextPayload();
    }

    Chunk tail() {
        return Objects.requireNonNull(tail);
    }

    /** Like {@link #reserve}, for room that the application fills. Meanwhile any other message goes to a new buffer. */
    int claim(int size) throws FabricException {
        int offset = reserve(size);
        claimed = true;
        return offset;
    }

    /** Adds the claim's message: in place, if that is still where the next record goes. {@link #dropClaim} must follow. */
    void commitClaim(int offset, int size, int tag) throws FabricException {
        if (claimed && offset == nextPayload()) {
            commit(size, tag);
        } else {
            copy((displaced != null ? displaced : tail()).memory(), offset, size, tag);
        }
    }

    void dropClaim() {
        claimed = false;
        if (displaced != null) {
            displaced.release();
            displaced = null;
        }
    }

    /** Adds the message that has been written to the reserved room. */
    void commit(int size, int tag) {
        Chunk chunk = tail();
        Frame frame = log.open();
        if (frame == null) {
            frame = newFrame(chunk, position);
            position += Frames.STREAM_HEADER;
            log.setOpen(frame);
        }
        int length = Records.HEADER + Records.padded(size);
        Records.writeHeader(chunk.memory(), position, size, tag);
        if (size % Long.BYTES != 0) {
            Records.writePadding(chunk.memory(), position, size);
        }
        position += length;
        frame.headLength += length;
        log.charge(frame, length);
        if (Records.kind(tag) != Records.END) {
            frame.cost += Records.cost(size);
            log.messageEnds(frame, size);
        }
    }

    void copy(MemorySegment source, long offset, int size, int tag) throws FabricException {
        int at = reserve(size);
        Copies.copy(source, offset, tail().memory(), at, size);
        commit(size, tag);
    }

    /** Adds a message that lies at {@link #PAYLOAD_OFFSET} of its own buffer. The caller keeps its reference. */
    void adopt(Chunk chunk, int size, int tag) throws FabricException {
        if (size > ONE_FRAME) {
            slice(chunk, size, tag);
        } else if (chunk.capacity() > Frames.MAX_LENGTH || (size <= WORTH_COPYING && log.open() != null)) {
            copy(chunk.memory(), PAYLOAD_OFFSET, size, tag);
        } else {
            chunk.retain();
            replaceTail(chunk);
            commit(size, tag);
        }
    }

    /** Adds a plain message whose bytes stay where they are. Each part begins a frame. The caller keeps its references. */
    void gather(List<Chunk> parts, int size) throws FabricException {
        int tag = Records.tag(Records.MESSAGE, 0);
        if (size == 0) {
            reserve(0);
            commit(0, tag);
            return;
        }
        log.setOpen(null);
        Frame frame = null;
        for (Chunk part : parts) {
            for (int done = 0; done < part.capacity(); done += SLICE) {
                boolean first = frame == null;
                frame = newFrameFor(part, done, Math.min(SLICE, part.capacity() - done));
                if (first) {
                    Records.writeHeader(tail().memory(), position, size, tag);
                    position += Records.HEADER;
                    frame.headLength += Records.HEADER;
                    frame.cost = Records.cost(size);
                }
            }
        }
        log.messageEnds(Objects.requireNonNull(frame), size);
    }

    /** Adds the end of the stream, in a frame of its own so that a full window does not hold it back. */
    void end() throws FabricException {
        log.setOpen(null);
        reserve(0);
        commit(0, Records.tag(Records.END, 0));
    }

    void releaseTail() {
        if (claimed) {
            displaced = tail;
        } else if (tail != null) {
            tail.release();
        }
        tail = null;
        claimed = false;
        log.setOpen(null);
    }

    private int nextPayload() {
        return position + (log.open() == null ? PAYLOAD_OFFSET : Records.HEADER);
    }

    private void replaceTail(Chunk chunk) {
        unused += tail == null ? 0 : tail.capacity() - position;
        releaseTail();
        tail = chunk;
        position = 0;
    }

    private Frame newFrame(Chunk chunk, int offset) {
        Frame frame = log.append(chunk, offset);
        log.charge(frame, Frames.STREAM_HEADER + unused);
        unused = 0;
        return frame;
    }

    /** The first slice has its headers in front of it. The others are gathered from a header in the tail and a body. */
    private void slice(Chunk chunk, int size, int tag) throws FabricException {
        log.setOpen(null);
        Frame frame = newFrame(chunk, 0);
        Records.writeHeader(chunk.memory(), Frames.STREAM_HEADER, size, tag);
        frame.headLength += Records.HEADER + SLICE;
        frame.cost = Records.cost(size);
        log.charge(frame, SLICE);
        for (int done = SLICE; done < size; done += SLICE) {
            frame = newFrameFor(chunk, PAYLOAD_OFFSET + done, Math.min(SLICE, size - done));
        }
        log.charge(frame, chunk.capacity() - size);
        log.messageEnds(frame, size);
    }

    /** Adds a frame with a body. Its header lies in the tail, with room after it for a record's. */
    private Frame newFrameFor(Chunk body, int offset, int length) throws FabricException {
        if (tail == null || claimed || position + PAYLOAD_OFFSET > tail.capacity()) {
            replaceTail(pool.take(Pool.SMALL));
        }
        Frame frame = newFrame(tail(), position);
        position += Frames.STREAM_HEADER;
        body.retain();
        frame.body = body;
        frame.bodyOffset = offset;
        frame.bodyLength = length;
        log.charge(frame, length);
        return frame;
    }
}
