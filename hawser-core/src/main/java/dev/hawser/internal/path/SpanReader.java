package dev.hawser.internal.path;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Passes the bytes that follow a SPAN frame to their log as they arrive. It cuts them at multiples of 8, where the sender could have ended a DATA frame, so a log need not know the difference.
 */
final class SpanReader {
    private static final int ALIGNMENT = Long.BYTES;

    private final TcpPath.Events events;
    /** The bytes that have arrived beyond the last cut. */
    private final MemorySegment odd = MemorySegment.ofArray(new long[1]);

    private int oddBytes;
    private long lead;
    /** Where the bytes begin that the log has not had, and how many there are. */
    private long position;

    private int left;
    /** What the sender has ready to follow this span. */
    private long more;

    SpanReader(TcpPath.Events events) {
        this.events = events;
    }

    void begin(MemorySegment frame, long at, long spanLead) throws Violation {
        Frames.checkLength(spanLead, Frames.SPAN_LENGTH);
        long lengths = Frames.word(frame, at, 3);
        int length = (int) lengths;
        if (length < 1 || length > Frames.MAX_SPAN) {
            throw new Violation("a span's length is " + Integer.toUnsignedString(length)
                    + " bytes, outside the limits of 1 to " + Frames.MAX_SPAN);
        }
        position = Frames.checkPosition(Frames.word(frame, at, 1));
        lead = spanLead;
        left = length;
        more = lengths >>> Integer.SIZE;
        events.onSpan(lead, Frames.word(frame, at, 2));
    }

    boolean isActive() {
        return left > 0;
    }

    /** Returns how many bytes are on their way, by the sender's word. */
    long coming() {
        return left - oddBytes + more;
    }

    /** Takes some of the bytes that were read elsewhere, and returns how many. */
    int take(MemorySegment bytes, long at, int available) throws Violation {
        int whole = oddBytes == 0 ? cut(available) : 0;
        if (whole > 0) {
            pass(bytes, at, whole);
            return whole;
        }
        int wanted = Math.min(ALIGNMENT, left);
        int taken = Math.min(available, wanted - oddBytes);
        MemorySegment.copy(bytes, at, odd, oddBytes, taken);
        oddBytes += taken;
        if (oddBytes == wanted) {
            oddBytes = 0;
            pass(odd, 0, wanted);
        }
        return taken;
    }

    /** Returns the final place of the next bytes, if {@link #read} can put some there. */
    @Nullable
    MessageBuffer target() {
        MessageBuffer target = left > 0 ? events.bufferAt(Frames.log(lead), position) : null;
        return target != null && room(target) > 0 ? target : null;
    }

    /** Returns how many bytes {@link #read} will ask for. */
    int room(MessageBuffer target) {
        return cut(target.roomFrom(position)) - oddBytes;
    }

    /** Returns the result of {@link StreamSocket#read}. */
    int read(StreamSocket socket, MessageBuffer target) throws FabricException, Violation {
        MemorySegment memory = target.memory();
        long at = target.offsetOf(position);
        int count = socket.read(memory, at + oddBytes, room(target));
        if (count > 0) {
            MemorySegment.copy(odd, 0, memory, at, oddBytes);
            int whole = cut(oddBytes + count);
            oddBytes += count - whole;
            MemorySegment.copy(memory, at + whole, odd, 0, oddBytes);
            if (whole > 0) {
                pass(memory, at, whole);
            }
        }
        return count;
    }

    private int cut(int available) {
        return available >= left ? left : available & -ALIGNMENT;
    }

    private void pass(MemorySegment bytes, long at, int length) throws Violation {
        long from = position;
        position += length;
        left -= length;
        int flags = left == 0 ? Frames.flags(lead) & Frames.ACK_NOW : 0;
        events.onSpanBytes(Frames.lead(Frames.DATA, flags, Frames.log(lead), length), from, bytes, at);
    }

    /** Another kind of frame has arrived, so what the last span said of the future is stale. */
    void forgetMore() {
        more = 0;
    }
}
