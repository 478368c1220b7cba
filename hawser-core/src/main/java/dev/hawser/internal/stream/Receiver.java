package dev.hawser.internal.stream;

import dev.hawser.Option;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.text.Units;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Records;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.HashMap;
import java.util.Map;

/** Turns a stream's DATA frames into messages: once each, whole and in order, whichever paths they took. On the loop. */
final class Receiver {
    /** What holding an early frame is taken to cost, beyond its bytes. */
    private static final int EARLY_OVERHEAD = 64;

    private final StreamContext context;
    private final Inbox inbox;
    private final Window window;
    private final Assembly assembly;
    private final int maxMessage;
    private final long earlyLimit;
    private final Map<Integer, byte[]> early = new HashMap<>();
    private long earlyBytes;
    private int expected;
    private int acknowledged;
    private boolean asked;
    private int askedThrough;
    private boolean feedbackDue;
    private boolean ended;

    Receiver(StreamContext context, Outbox outbox, Calls calls) {
        int windowSize = context.options().get(Option.WINDOW);
        this.context = context;
        this.window = new Window(windowSize, context.signal(this::review));
        this.inbox = new Inbox(context, window, outbox, calls);
        this.assembly = new Assembly(context.pool());
        this.maxMessage = context.options().get(Option.MAX_MESSAGE_SIZE);
        this.earlyLimit = 2L * windowSize + 2L * maxMessage + (1 << 20);
    }

    Inbox inbox() {
        return inbox;
    }

    void onData(MemorySegment frame, long at, int length) throws Violation, FabricException {
        int sequence = Frames.sequence(frame, at);
        if (sequence == expected) {
            accept(frame, at, length);
            for (byte[] next; !early.isEmpty() && (next = early.remove(expected)) != null; ) {
                earlyBytes -= next.length + EARLY_OVERHEAD;
                accept(MemorySegment.ofArray(next), 0, next.length);
            }
        } else if (sequence - expected < 0) {
            // Sent again after a path died, so the acknowledgement may have died with it.
            feedbackDue = true;
        } else if (!early.containsKey(sequence)) {
            earlyBytes += length + EARLY_OVERHEAD;
            if (earlyBytes > earlyLimit) {
                throw new Violation("it sent more than " + Units.size(earlyLimit) + " ahead of a missing frame");
            }
            early.put(sequence, frame.asSlice(at, length).toArray(ValueLayout.JAVA_BYTE));
        }
    }

    /** The peer wants to hear when the frames up to {@code sequence} have arrived. */
    void onAsked(int sequence) {
        // Of two requests the later one is kept, and the earlier is answered with what has arrived so far.
        feedbackDue |= asked && expected != acknowledged;
        askedThrough = asked && askedThrough - sequence > 0 ? askedThrough : sequence;
        asked = true;
    }

    /** Decides whether feedback has to go out now, with or without data to ride on. */
    void review() {
        if (asked && expected - askedThrough > 0) {
            asked = false;
            feedbackDue = true;
        }
        feedbackDue |= window.worthAdvertising();
        if (feedbackDue) {
            context.flush().raiseOnLoop();
        }
    }

    void reopen(int bytes) {
        window.consumeBytesOnLoop(bytes);
        review();
    }

    boolean feedbackDue() {
        return feedbackDue;
    }

    boolean owesAck() {
        return expected != acknowledged;
    }

    void forceFeedback() {
        feedbackDue = true;
    }

    int expected() {
        return expected;
    }

    void writeFeedback(MemorySegment frame, long at) {
        acknowledged = expected;
        Frames.writeFeedback(frame, at, expected, window.advertise());
        feedbackDue = false;
        review();
    }

    /** Returns whether no part of a message is waiting for the rest. */
    boolean isWhole() {
        return !assembly.isActive() && early.isEmpty();
    }

    void clear() {
        assembly.clear();
        early.clear();
    }

    private void accept(MemorySegment frame, long at, int length) throws Violation, FabricException {
        long from = at + Frames.STREAM_HEADER;
        int bytes = length - Frames.STREAM_HEADER;
        if (bytes == 0) {
            throw new Violation("a data frame is empty");
        }
        inbox.beginBatch();
        try {
            if (assembly.isActive()) {
                assemble(frame, from, bytes);
            } else {
                // A frame that only ends the stream passes a closed window.
                if (bytes > Records.HEADER || !Records.isEnd(frame, from, bytes)) {
                    window.checkOpen();
                }
                readRecords(frame, from, from + bytes);
            }
        } finally {
            inbox.endBatch();
        }
        expected++;
    }

    private void readRecords(MemorySegment frame, long from, long end) throws Violation, FabricException {
        for (long at = from; at < end; ) {
            if (ended || end - at < Records.HEADER) {
                throw new Violation(
                        ended ? "it sent data after the end of its stream" : "a record's header is cut short");
            }
            long header = Records.readHeader(frame, at);
            int size = Records.size(header);
            int tag = Records.tagOf(header);
            at += Records.HEADER;
            if (Records.kind(tag) == Records.END) {
                ended = true;
                inbox.end(null);
                continue;
            }
            if (size < 0 || size > maxMessage) {
                throw tooLarge(size);
            }
            window.receive(size);
            if (size > end - at) {
                assembly.begin(size, tag, inbox.takesInPlace(tag));
                assemble(frame, at, (int) (end - at));
                return;
            }
            inbox.deliver(frame, at, size, tag, null);
            at += Records.padded(size);
        }
    }

    private Violation tooLarge(int size) {
        return new Violation("it announced a message of " + Integer.toUnsignedString(size)
                + " bytes, over the max-message-size of " + Units.size(maxMessage));
    }

    private void assemble(MemorySegment frame, long at, int bytes) throws Violation, FabricException {
        if (assembly.add(frame, at, bytes)) {
            assembly.deliverTo(inbox);
        }
    }
}
