package dev.hawser.internal.stream;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.internal.path.TcpPath;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Records;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/**
 * A stream as a non-blocking sequence of bytes. Runs on the stream's loop. A write accepts only bytes for which the
 * peer's node has granted room, so whatever it accepts arrives without the help of the peer's application.
 *
 * <p>Received bytes go to the reader at once, so that they are copied only to their final place. They count in the
 * window and the node's budget until the reader reports them as {@linkplain #consumed consumed}.
 */
public final class ByteStream {
    /** Takes bytes, which are valid during the call. */
    public interface Reader {
        void onBytes(MemorySegment from, long at, int length);
    }

    /** If a write or its average part is smaller than these, copying is cheaper than writing to the socket directly. */
    private static final int MIN_DIRECT_WRITE = 16 * 1024;

    private static final int MIN_AVERAGE_PART = 2 * 1024;

    /**
     * Limits on a direct write: its frames bound what must be copied if the socket is full, and its parts bound the
     * ranges in one system call.
     */
    private static final int MAX_FRAMES = 4;

    private static final int MAX_PARTS = 256;
    private static final int HEADERS = Frames.DATA_HEADER + Records.HEADER;

    /** How long a writer waits for a grant that fits {@link #fullRecord}, before it uses whatever room there is. */
    private static final long HOLD_OUT_NS = 100_000_000;

    private static final long NEVER = Long.MAX_VALUE;

    private final StreamState stream;
    private final SendLog log;
    private final int largest;
    private final Supplier<Optional<TcpPath>> onlyPath;

    /** The smallest record that is worth cutting from a longer write. */
    private final int fullRecord;

    private long refusedSinceNs = NEVER;
    private boolean stallCounted;
    private boolean paused;

    /** The bytes that the reader has been given and has not yet consumed. */
    private int held;

    ByteStream(StreamState stream, Reader reader, Supplier<Optional<TcpPath>> onlyPath) {
        this.stream = stream;
        this.log = stream.messages;
        this.largest = Math.min(Frames.MAX_DATA - Records.HEADER, stream.context.peerMaxMessage());
        this.onlyPath = onlyPath;
        int sendQueue = stream.context.options().get(Option.SEND_QUEUE);
        this.fullRecord = Math.min(largest, Math.min(stream.context.peerWindow() / 4, sendQueue));
        stream.inbox.onMessage(
                message -> {
                    MessageView received = (MessageView) message;
                    stream.inbox.log.retain(received.size);
                    held += received.size;
                    reader.onBytes(received.memory, received.offset, received.size);
                },
                false);
    }

    /** Copies as much of the parts as fits, without moving their positions, and returns how much that was. */
    public static int gather(ByteBuffer[] parts, int count, MemorySegment to) {
        ByteBuffer target = to.asByteBuffer();
        int at = 0;
        for (int i = 0; i < count && at < target.limit(); i++) {
            int length = Math.min(parts[i].remaining(), target.limit() - at);
            target.put(at, parts[i], parts[i].position(), length);
            at += length;
        }
        return at;
    }

    /**
     * Sends as many as it can of the {@code bytes} in the first {@code count} parts, and returns how many. If it
     * returns 0, the writable handler runs when it is worth trying again.
     */
    public int write(ByteBuffer[] parts, int count, long bytes) throws HawserException {
        int allowed = allowance(bytes);
        if (allowed == 0) {
            return 0;
        }
        TcpPath socket = suitsDirectWrite(parts, count, allowed) && log.isClear()
                ? onlyPath.get().filter(TcpPath::ready).orElse(null)
                : null;
        if (socket != null) {
            return writeDirectly(socket, parts, allowed, bytes);
        }
        try (AcquiredBuffer buffer = log.acquire(recordSize(parts, allowed), SendAdmission.Mode.TRY)) {
            int size = buffer == null ? 0 : gather(parts, count, buffer.segment());
            if (buffer != null) {
                buffer.send(size);
            }
            return size;
        }
    }

    /** Reports that the reader has finished with this many bytes, so that the peer can be granted more. */
    public void consumed(int bytes) {
        held -= bytes;
        stream.inbox.log.release(bytes);
    }

    /** Stops reading, and returns to the node's budget all that the reader holds and all that is queued for it. */
    public void dropInput() {
        stream.inbox.shut(
                new HawserException.Closed("the connection to " + stream.context.peer() + " is closed", null));
        consumed(held);
    }

    /** While it is paused the reader is given nothing, and what arrives waits within the node's budget. */
    public void setPaused(boolean value) {
        if (value && !paused) {
            stream.inbox.hold();
        } else if (paused && !value) {
            stream.inbox.letGo();
        }
        paused = value;
    }

    /**
     * Completes when no more bytes will arrive, even if some are still queued for the reader. Fails with the stream's
     * error, if there is one.
     */
    public CompletableFuture<Void> allArrived() {
        return Failures.view(stream.inbox.allArrived());
    }

    /**
     * Returns how many bytes to send now. It waits a while for room for a full record, because using each grant to its
     * last byte would cut the stream into small, uneven records.
     */
    private int allowance(long bytes) throws HawserException {
        boolean waitedEnough = refusedSinceNs != NEVER && stream.context.loop().nowNs() - refusedSinceNs >= HOLD_OUT_NS;
        int least = waitedEnough || log.peerLacksMemory() ? 1 : (int) Math.min(bytes, fullRecord);
        int allowed = log.admission.withinGrant(bytes, least);
        if (allowed > 0) {
            refusedSinceNs = NEVER;
            stallCounted = false;
        } else if (refusedSinceNs == NEVER) {
            refusedSinceNs = stream.context.loop().nowNs();
        } else if (waitedEnough && !stallCounted && log.admission.isWaiting()) {
            stallCounted = true;
            stream.context.counters().add(Counter.WINDOW_STALLS, 1);
        }
        return allowed;
    }

    private int recordSize(ByteBuffer[] parts, int allowed) {
        return allowed <= largest ? allowed : new Cutter(parts).nextSize(largest);
    }

    private static boolean suitsDirectWrite(ByteBuffer[] parts, int count, long bytes) {
        boolean suits = bytes >= MIN_DIRECT_WRITE && count <= MAX_PARTS && bytes / count >= MIN_AVERAGE_PART;
        for (int i = 0; suits && i < count; i++) {
            suits = parts[i].isDirect();
        }
        return suits;
    }

    /**
     * Writes large direct buffers to the socket without a copy, several frames to a system call. The log cannot send
     * these bytes again, so this is only for a socket from which no failover is possible.
     */
    private int writeDirectly(TcpPath socket, ByteBuffer[] parts, int allowed, long bytes) throws HawserException {
        Cutter payload = new Cutter(parts);
        List<MemorySegment> ranges = new ArrayList<>();
        int taken = 0;
        int frames = 0;
        for (int left = allowed; left > 0 && frames < MAX_FRAMES && log.isClear(); ) {
            int size = payload.nextSize(Math.min(left, largest));
            MemorySegment headers = socket.scratch().asSlice((long) frames * HEADERS, HEADERS);
            Frames.setWord(headers, 0, 1, log.written());
            Frames.setWord(headers, 0, 0, log.addUnretained(size));
            Frames.setWord(headers, 0, 2, Records.unpaddedHeader(size, Records.PLAIN));
            ranges.add(headers);
            payload.cut(size, ranges);
            taken += size;
            frames++;
            left = (int) Math.min(allowed - taken, log.granted() - log.written() - Records.HEADER);
            if (left < Math.min(bytes - taken, fullRecord)) {
                break;
            }
        }
        socket.sendAll(ranges, taken + frames * HEADERS);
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

        /**
         * Returns the next frame's payload size. It stops at a buffer's end if the frame is then over half full, so
         * that the peer's decoder has less to join.
         */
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
