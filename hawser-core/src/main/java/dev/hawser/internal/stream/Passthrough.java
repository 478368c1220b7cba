package dev.hawser.internal.stream;

import dev.hawser.Counter;
import dev.hawser.internal.path.TcpPath;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Records;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Writes large direct buffers to a connection's socket where they lie, several frames to a system call. The log counts
 * these frames but has no bytes to send again, so this is only for a socket that no other path will stand in for. On the
 * loop.
 */
final class Passthrough {
    /** Below these sizes, of a write and of its average part, copying is cheaper. */
    private static final int LEAST_BYTES = 16 * 1024;

    private static final int LEAST_PART = 2 * 1024;

    /** These bound what has to be copied after all if the socket is full, and the ranges in one system call. */
    private static final int MAX_FRAMES = 4;

    private static final int MAX_PARTS = 256;

    private final Lane lane;
    private final int largest;
    private final Supplier<Optional<TcpPath>> onlyPath;

    Passthrough(Lane lane, int largest, Supplier<Optional<TcpPath>> onlyPath) {
        this.lane = lane;
        this.largest = largest;
        this.onlyPath = onlyPath;
    }

    /** Sends the first of the parts' {@code bytes}, and returns how many: none if they have to be copied instead. */
    int write(ByteBuffer[] parts, int count, long bytes) {
        TcpPath path = suits(parts, count, bytes) && lane.log().isClear()
                ? onlyPath.get().filter(TcpPath::ready).orElse(null)
                : null;
        return path == null ? 0 : send(path, new Cutter(parts), bytes);
    }

    private static boolean suits(ByteBuffer[] parts, int count, long bytes) {
        boolean suits = bytes >= LEAST_BYTES && count <= MAX_PARTS && bytes / count >= LEAST_PART;
        for (int i = 0; suits && i < count; i++) {
            suits = parts[i].isDirect();
        }
        return suits;
    }

    private int send(TcpPath path, Cutter payload, long bytes) {
        List<MemorySegment> ranges = new ArrayList<>();
        MemorySegment zeros = path.scratch().asSlice(0, Long.BYTES).fill((byte) 0);
        int frames = 0;
        int taken = 0;
        int total = 0;
        while (taken < bytes && frames < MAX_FRAMES && lane.log().isClear()) {
            int size = payload.nextSize((int) Math.min(bytes - taken, largest));
            int length = FrameBuilder.PAYLOAD_OFFSET + Records.padded(size);
            frames++;
            MemorySegment headers =
                    path.scratch().asSlice((long) frames * FrameBuilder.PAYLOAD_OFFSET, FrameBuilder.PAYLOAD_OFFSET);
            lane.writeHeader(lane.log().pass(path, size), length, headers, 0);
            Records.writeHeader(headers, Frames.STREAM_HEADER, size, Records.tag(Records.MESSAGE, 0));
            ranges.add(headers);
            payload.cut(size, ranges);
            ranges.add(zeros.asSlice(0, Records.padded(size) - size));
            taken += size;
            total += length;
        }
        path.sendAll(ranges, total);
        lane.context().counters().add(Counter.TCP_BYTES_SENT, total);
        lane.context().counters().add(Counter.FRAMES_SENT, frames);
        lane.context().flush().raiseOnLoop();
        return taken;
    }

    /** Cuts views from the front of some buffers, without moving their positions. */
    private static final class Cutter {
        private final ByteBuffer[] parts;
        private int index;
        private int offset;

        Cutter(ByteBuffer[] parts) {
            this.parts = parts;
        }

        /** Stops at a buffer's end if that leaves a frame over half full, so the peer's decoder has less to join. */
        int nextSize(int most) {
            int whole = 0;
            long end = -offset;
            for (int i = index; end < most; i++) {
                end += parts[i].remaining();
                whole = end <= most ? (int) end : whole;
            }
            return whole > most / 2 ? whole : most;
        }

        void cut(int size, List<MemorySegment> into) {
            for (int left = size; left > 0; ) {
                ByteBuffer part = parts[index];
                int length = Math.min(left, part.remaining() - offset);
                into.add(MemorySegment.ofBuffer(part).asSlice(offset, length));
                left -= length;
                offset += length;
                if (offset == part.remaining()) {
                    index++;
                    offset = 0;
                }
            }
        }
    }
}
