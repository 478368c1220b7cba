package dev.hawser.internal.stream;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.memory.MemoryBudget;
import dev.hawser.internal.memory.Unchecked;
import dev.hawser.internal.path.MessageBuffer;
import dev.hawser.internal.wire.Bytes;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Records;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The receiving end of a log: puts frames in order, and cuts them into messages. Runs on the loop. */
final class ReceiveLog extends ReceiveWindow {
    private @Nullable EarlyFrames early;
    private @Nullable PlacedMessages placed;

    /** False whenever there may be early frames or placed messages. */
    private boolean nothingAhead = true;

    ReceiveLog(int id, StreamState stream, StreamContext context, MessageSink sink, MemoryBudget.Purpose purpose) {
        super(id, stream, context, sink, purpose);
    }

    /** {@code base} is the address of {@code frame} for {@link Unchecked}, or 0. */
    void onData(MemorySegment frame, long base, long at, int length, long position, int flags)
            throws Violation, FabricException {
        long end = position + length;
        if (position == received && end <= granted && nothingAhead) {
            checkEnd(end);
            int frameEnd = (int) at + length;
            int rest = base == 0 || partial.isActive() ? (int) at : sink.deliverRun(frame, base, (int) at, frameEnd);
            received = end - (frameEnd - rest);
            if (rest < frameEnd) {
                read(frame, base, rest, frameEnd - rest);
            }
        } else {
            onDataOutOfOrder(frame, at, length, position);
        }
        if ((flags & Frames.ACK_NOW) != 0) {
            requestAckAt(end);
        }
        if (received >= reviewAt) {
            reviewAfterData();
        }
    }

    /** Returns the buffer of the message that continues at {@code position}, if a socket can read into it. */
    @Nullable
    MessageBuffer bufferAt(long position) {
        return position == received && partial.isOffHeap() ? partial : null;
    }

    void onAnnounce(long start, long header, int offset, int length, int pass, int priority) throws Violation {
        if (Records.size(header) - Records.trailer(Records.tagOf(header)) > maxMessage) {
            throw tooLarge(Records.size(header));
        }
        checkGranted(start, Records.lengthOf(header));
        checkEnd(start + Records.lengthOf(header));
        if (placed == null) {
            placed = new PlacedMessages(this, id, stream, sink, account);
            stream.streams.rails.add(placed);
        }
        nothingAhead = false;
        placed.onAnnounce(start, header, offset, length, pass, priority);
    }

    void onPlacedMessageWhole() throws Violation {
        try {
            catchUp();
            review(false);
        } catch (FabricException e) {
            context.abort().accept(context.outOfMemory(e));
        }
    }

    /** A path has died, and may have lost a GRANT or a part of a large message. */
    void onPathDied() {
        if (placed != null && !placed.isEmpty()) {
            placed.refuse();
        } else if (received > 0 || hasBeenAsked() || placed != null) {
            scheduleGrant();
        }
    }

    /** Returns whether no part of a message is waiting for the rest. */
    boolean isWhole() {
        return !partial.isActive() && early == null && (placed == null || placed.isEmpty());
    }

    long gaps() {
        return early == null ? 0 : early.gaps(granted - received);
    }

    private void onDataOutOfOrder(MemorySegment frame, long at, int length, long position)
            throws Violation, FabricException {
        checkGranted(position, length);
        if (position > received) {
            checkEnd(position + length);
            nothingAhead = false;
            early = early != null ? early : new EarlyFrames(partial);
            early.add(position, frame, at, length);
            if (gaps() > 0) {
                stream.checkGaps();
            }
            return;
        }
        if (position + length <= received) {
            // A duplicate, resent after a path died. The acknowledgement may have been lost too, so repeat it.
            scheduleGrant();
            return;
        }
        readFrom(position, frame, at, length);
        catchUp();
    }

    /** Reads the early frames and placed messages whose turn has come. */
    private void catchUp() throws Violation, FabricException {
        while (true) {
            int length = placed == null || hasEnded() ? 0 : placed.deliverAt(received, partial.isActive());
            EarlyFrames.Run run = length > 0 || early == null ? null : early.takeStartingBy(received);
            if (length > 0) {
                received += length;
                requestAckAt(received);
            } else if (run != null) {
                early = Objects.requireNonNull(early).isEmpty() ? null : early;
                byte[] bytes = run.bytes();
                if (bytes != null) {
                    readFrom(run.position(), MemorySegment.ofArray(bytes), 0, run.length());
                } else {
                    readFrom(run.position(), partial.memory(), partial.offsetOf(run.position()), run.length());
                }
            } else {
                nothingAhead = early == null && (placed == null || placed.isEmpty());
                return;
            }
        }
    }

    private void readFrom(long position, MemorySegment memory, long at, int length) throws Violation, FabricException {
        long known = received - position;
        if (known < length) {
            read(memory, 0, (int) (at + known), (int) (length - known));
        }
    }

    /** Reads the bytes that follow {@link #received}. */
    private void read(MemorySegment frame, long base, int from, int length) throws Violation, FabricException {
        int end = from + length;
        long positionOfZero = received - from;
        assert received + length <= granted;
        checkEnd(received + length);
        sink.beginFrame(frame, base);
        try {
            int at = partial.isActive() ? (int) continuePartial(frame, from, length) : from;
            while ((at = readWhole(frame, base, at, end)) < end) {
                received = positionOfZero + at;
                at = (int) readUnusual(frame, at, end);
            }
            received = positionOfZero + end;
        } finally {
            sink.endFrame();
        }
    }

    /** Delivers the padded records that lie whole in the frame, and returns where they end. */
    private int readWhole(MemorySegment frame, long base, int from, int end) throws Violation {
        MessageSink to = sink;
        int at = from;
        while (at <= end - Records.HEADER) {
            long header = base != 0 ? Unchecked.get(base + at) : frame.get(Bytes.LONG, at);
            int size = (int) header;
            int next = at + Records.length(size);
            // An unpadded record's size has its top bit set, so the unsigned comparison stops at those too.
            if (Integer.compareUnsigned(size, maxMessage) > 0 || next > end) {
                break;
            }
            to.deliver(frame, at + Records.HEADER, size, Records.tagOf(header), null);
            at = next;
        }
        return at;
    }

    /** Reads a record that is unpadded, runs past its frame, or is invalid. Returns the offset after what it read. */
    private long readUnusual(MemorySegment frame, long at, long end) throws Violation, FabricException {
        if (end - at < Records.HEADER) {
            throw new Violation("a record's header is cut short");
        }
        long header = frame.get(Bytes.LONG, at);
        int size = Records.size(header);
        if (size - Records.trailer(Records.tagOf(header)) > maxMessage) {
            throw tooLarge(size);
        } else if (Records.lengthOf(header) <= end - at) {
            sink.deliver(frame, at + Records.HEADER, size, Records.tagOf(header), null);
            return at + Records.lengthOf(header);
        }
        partial.begin(received, header, sink.takesInPlace(Records.tagOf(header)));
        received += Records.HEADER;
        if (partial.end() > granted) {
            reviewForMessage(size);
        }
        return continuePartial(frame, at + Records.HEADER, (int) (end - at - Records.HEADER));
    }

    private long continuePartial(MemorySegment frame, long at, int available) throws Violation, FabricException {
        int length = (int) Math.min(available, partial.end() - received);
        if (partial.add(frame, at, length, received, granted) && early != null) {
            early.moveIntoPartial();
        }
        if (received + length == partial.end()) {

            partial.deliver();
            reviewAt = account.holdsReserve() ? 0 : reviewAt;
        }
        return at + length;
    }

    @Override
    long earlyEnd() {
        return early == null ? 0 : early.end();
    }

    @Override
    @Nullable
    PlacedMessages placed() {
        return placed;
    }

    @Override
    void dropAhead() {
        if (placed != null) {
            placed.dropAll();
        }
        early = null;
    }
}
