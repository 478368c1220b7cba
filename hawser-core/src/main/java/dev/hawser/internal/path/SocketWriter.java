package dev.hawser.internal.path;

import dev.hawser.internal.fabric.Copies;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.wire.Frames;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Writes frames to a socket, and keeps what it does not take at once: a copy of a frame, and a reference to the bytes of a span. No write may begin until {@link #isDone}, and after a write has thrown none may follow.
 */
final class SocketWriter {
    /** A range of a chunk, to which this holds a reference. */
    private static final class Rest {
        @Nullable
        Chunk chunk;

        int from;
        int to;

        void set(Chunk referenced, int offset, int length) {
            chunk = referenced;
            from = offset;
            to = offset + length;
        }

        /** Returns whether nothing is left. */
        boolean writeTo(StreamSocket socket) throws FabricException {
            if (chunk != null) {
                from += socket.write(chunk.memory(), from, to - from);
                if (from == to) {
                    clear();
                }
            }
            return chunk == null;
        }

        void clear() {
            if (chunk != null) {
                chunk.release();
                chunk = null;
            }
        }
    }

    private final Pool pool;
    // In the order in which they go.
    private final Rest copied = new Rest();
    private final Rest borrowed = new Rest();
    private int zeros;
    private @Nullable FileBytes file;
    private int fileFrom;
    private int fileTo;

    SocketWriter(Pool pool) {
        this.pool = pool;
    }

    boolean isDone() {
        return copied.chunk == null && borrowed.chunk == null && zeros == 0 && file == null;
    }

    /** Writes the first bytes of {@code head}, and then a body if there is one. */
    void write(StreamSocket socket, MemorySegment head, int headLength, @Nullable Chunk body, int offset, int length)
            throws FabricException {
        int written = body == null
                ? socket.write(head, 0, headLength)
                : socket.write(head, 0, headLength, body.memory(), offset, length);
        int ofHead = Math.max(0, headLength - written);
        int ofBody = length - Math.max(0, written - headLength);
        // Only a span is that long. A sealed frame has no other holder, so it must be copied.
        boolean borrows = ofBody > Frames.MAX_LENGTH;
        if (ofHead > 0 || (ofBody > 0 && !borrows)) {
            MemorySegment rest = roomForCopy(ofHead + (borrows ? 0 : ofBody));
            MemorySegment.copy(head, headLength - ofHead, rest, 0, ofHead);
            if (body != null && !borrows) {
                Path.copyOut(body, offset + length - ofBody, rest, ofHead, ofBody);
            }
        }
        if (body != null && borrows) {
            body.retain();
            borrowed.set(body, offset + length - ofBody, ofBody);
        }
    }

    /** Writes the first bytes of {@code head}, and then a range of a chunk that lies in a file. */
    void write(StreamSocket socket, MemorySegment head, int headLength, FileBytes body, int offset, int length)
            throws FabricException {
        int written = socket.write(head, headLength, body.file(), body.positionOf(offset), length);
        if (written < headLength) {
            MemorySegment.copy(head, written, roomForCopy(headLength - written), 0, headLength - written);
        }
        if (written < headLength + length) {
            body.retain();
            file = body;
            fileFrom = offset + Math.max(0, written - headLength);
            fileTo = offset + length;
        }
    }

    /** Writes native segments of {@code length} bytes in all. */
    void write(StreamSocket socket, List<MemorySegment> parts, int length) throws FabricException {
        int written = socket.write(parts);
        if (written < length) {
            MemorySegment rest = roomForCopy(length - written);
            long at = -written;
            for (MemorySegment part : parts) {
                long skipped = Math.clamp(-at, 0, part.byteSize());
                Copies.copy(part, skipped, rest, Math.max(0, at), part.byteSize() - skipped);
                at += part.byteSize();
            }
        }
    }

    void writeRest(StreamSocket socket) throws FabricException {
        if (zeros > 0 && copied.chunk == null) {
            int length = Math.min(zeros, Frames.MAX_DATA);
            roomForCopy(length).fill((byte) 0);
            zeros -= length;
        }
        if (copied.writeTo(socket) && borrowed.writeTo(socket) && file != null) {
            fileFrom += socket.write(MemorySegment.NULL, 0, file.file(), file.positionOf(fileFrom), fileTo - fileFrom);
            if (fileFrom == fileTo) {
                clear();
            }
        }
    }

    /**
     * Lets go of a span's buffer if its log has, because the node's budget then no longer counts it. Call it only while a log does that for nothing but an acknowledgement. The peer will drop the span's rest as a duplicate, so zeros will do for it.
     */
    void dropAcknowledged() {
        if (borrowed.chunk != null && !borrowed.chunk.isShared()) {
            zeros = borrowed.to - borrowed.from;
            borrowed.clear();
        }
    }

    void clear() {
        copied.clear();
        borrowed.clear();
        zeros = 0;
        if (file != null) {
            file.release();
            file = null;
        }
    }

    private MemorySegment roomForCopy(int length) throws FabricException {
        Chunk chunk = pool.take(length);
        copied.set(chunk, 0, length);
        return chunk.memory();
    }
}
