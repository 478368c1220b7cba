package dev.hawser.internal.stream;

import dev.hawser.HawserException;
import dev.hawser.internal.path.TcpPath;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * A stream as bytes that never block, on its loop. Received bytes are handed over at once, so that they are copied only to
 * where they are wanted, and count in the window until the reader says otherwise.
 */
public final class ByteStream {
    /** Takes bytes, which are valid during the call. */
    public interface Reader {
        void onBytes(MemorySegment from, long at, int length);
    }

    private final Lane lane;
    private final Outbox outbox;
    private final int largest;
    private final Passthrough passthrough;

    ByteStream(Lane lane, Reader reader, Supplier<Optional<TcpPath>> onlyPath) {
        this.lane = lane;
        this.outbox = lane.outbox();
        this.largest = Math.min(FrameBuilder.ONE_FRAME, lane.context().peerMaxMessage());
        this.passthrough = new Passthrough(lane, largest, onlyPath);
        lane.inbox().onMessage(message -> {
            LentMessage lent = (LentMessage) message;
            reader.onBytes(lent.memory, lent.offset, lent.size);
            lent.keepBytesInWindow();
        });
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

    /** Sends the first of the parts' {@code bytes}, and returns how many: none if the queue is full. */
    public int write(ByteBuffer[] parts, int count, long bytes) throws HawserException {
        if (!outbox.queue().tryAdmit()) {
            return 0;
        }
        int passed = passthrough.write(parts, count, bytes);
        if (passed > 0) {
            return passed;
        }
        try (Loan loan = outbox.lend((int) Math.min(bytes, largest))) {
            int size = gather(parts, count, loan.segment());
            loan.send(size);
            return size;
        }
    }

    /** Reopens the window by bytes that the reader was given. */
    public void consumed(int bytes) {
        lane.reopen(bytes);
    }
}
