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
 * A stream as bytes that never block, on its loop. It takes only bytes for which the peer's node has granted room, so
 * whatever it has taken arrives without the help of the peer's application.
 *
 * <p>Received bytes are handed over at once, so that they are copied only to where they are wanted, and count in the window
 * and the node's budget until the reader says otherwise.
 */
public final class ByteStream {
    /** Takes bytes, which are valid during the call. */
    public interface Reader {
        void onBytes(MemorySegment from, long at, int length);
    }

    /** Below these sizes, of a write and of its average part, copying is cheaper than writing to the socket in place. */
    private static final int LEAST_PASSED = 16 * 1024;

    private static final int LEAST_PART = 2 * 1024;

    /** These bound what has to be copied after all if the socket is full, and the ranges in one system call. */
    private static final int MAX_FRAMES = 4;

    private static final int MAX_PARTS = 256;
    private static final int HEADERS = Frames.DATA_HEADER + Records.HEADER;

    /** A writer holds out for a grant that fits a full record for this long, and then uses what there is. */
    private static final long HOLD_OUT_NS = 100_000_000;

    private static final long NEVER = Long.MAX_VALUE;

    private final StreamState stream;
    private final SendLog log;
    private final int largest;
    private final Supplier<Optional<TcpPath>> onlyPath;

    /** The size below which a record is not worth cutting from a longer write. */
    private final int fullRecord;

    private long refusedSinceNs = NEVER;
    private boolean stallCounted;
    private boolean paused;

    /** What the reader has been given and not consumed. */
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
                    MessageView lent = (MessageView) message;
                    stream.inbox.log.retain(lent.size);
                    held += lent.size;
                    reader.onBytes(lent.memory, lent.offset, lent.size);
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

    /** Sends the first of the parts' {@code bytes}, and returns how many. After none, the writable handler will run. */
    public int write(ByteBuffer[] parts, int count, long bytes) throws HawserException {
        int allowed = allowance(bytes);
        if (allowed == 0) {
            return 0;
        }
        TcpPath socket = suitsPassing(parts, count, allowed) && log.isClear()
                ? onlyPath.get().filter(TcpPath::ready).orElse(null)
                : null;
        if (socket != null) {
            return pass(socket, parts, allowed, bytes);
        }
        try (AcquiredBuffer buffer = log.acquire(Math.min(allowed, largest), SendAdmission.Mode.TRY)) {
            int size = buffer == null ? 0 : gather(parts, count, buffer.segment());
            if (buffer != null) {
                buffer.send(size);
            }
            return size;
        }
    }

    /** Gives back bytes that the reader was given. */
    public void consumed(int bytes) {
        held -= bytes;
        stream.inbox.log.release(bytes);
    }

    /** The reader wants no more, so all that it holds, and all that waits for it, goes back to the node's budget. */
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

    /** Completes when no more bytes will arrive, even if some still wait for the reader; with the error, if there is one. */
    public CompletableFuture<Void> allArrived() {
        return Failures.view(stream.inbox.allArrived());
    }

    /** Returns how many bytes to send now. Using up each grant to its last byte would cut a stream into odd records. */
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

    private static boolean suitsPassing(ByteBuffer[] parts, int count, long bytes) {
        boolean suits = bytes >= LEAST_PASSED && count <= MAX_PARTS && bytes / count >= LEAST_PART;
        for (int i = 0; suits && i < count; i++) {
            suits = parts[i].isDirect();
        }
        return suits;
    }

    /**
     * Writes large direct buffers to the socket where they lie, several frames to a system call. The log has no bytes of
     * these to send again, so this is only for a socket that no other path will stand in for.
     */
    private int pass(TcpPath socket, ByteBuffer[] parts, int allowed, long bytes) throws HawserException {
        Cutter payload = new Cutter(parts);
        List<MemorySegment> ranges = new ArrayList<>();
        int taken = 0;
        int frames = 0;
        for (int left = allowed; left > 0 && frames < MAX_FRAMES && log.isClear(); ) {
            int size = payload.nextSize(Math.min(left, largest));
            MemorySegment headers = socket.scratch().asSlice((long) frames * HEADERS, HEADERS);
            Frames.setWord(headers, 0, 1, log.written());
            Frames.setWord(headers, 0, 0, log.addUnretained(size));
            Frames.setWord(headers, 0, 2, Records.unpaddedHeader(size));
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
