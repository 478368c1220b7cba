package dev.hawser.internal.stream;

import dev.hawser.Counter;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.path.Path;
import dev.hawser.internal.report.Counters;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Records;
import dev.hawser.internal.wire.Violation;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A stream's frames, in order, kept until the peer acknowledges them so that any path can carry them. On the loop. */
final class SendLog {
    private final int peerWindow;
    private final int queueLimit;
    private final Counters counters;
    private @Nullable Frame first;
    private @Nullable Frame last;
    private @Nullable Frame cursor;
    private @Nullable Frame open;
    private @Nullable Frame spare;

    // Sequence numbers and window positions wrap, so they are only ever compared by their difference.
    private int nextSequence;
    private int sentSequence;
    private int sentCost;
    private int peerConsumed;

    private long charged;
    private long inFlight;
    private int chargedSinceAsking;
    private boolean askDue;
    private boolean stalled;
    private long accepted;
    private volatile long confirmed;

    SendLog(int peerWindow, int queueLimit, Counters counters) {
        this.peerWindow = peerWindow;
        this.queueLimit = queueLimit;
        this.counters = counters;
    }

    /** Adds a frame that so far is only a header. */
    Frame append(Chunk chunk, int offset) {
        Frame frame = append();
        chunk.retain();
        frame.head = chunk;
        frame.headOffset = offset;
        frame.headLength = Frames.STREAM_HEADER;
        return frame;
    }

    /** Returns whether a new frame would be {@link #sendable} at once. */
    boolean isClear() {
        return cursor == null && inFlight < queueLimit && windowIsOpen();
    }

    /** Adds a frame with one message as sent on {@code path}, without its bytes. The log must be {@link #isClear}. */
    Frame pass(Path path, int size) {
        Frame frame = append();
        frame.cost = Records.cost(size);
        charge(frame, size);
        messageEnds(frame, size);
        return take(path);
    }

    private Frame append() {
        Frame frame = spare != null ? spare : new Frame();
        spare = frame.next;
        frame.next = null;
        frame.charge = 0;
        frame.sequence = nextSequence++;
        if (last == null) {
            first = frame;
        } else {
            last.next = frame;
        }
        last = frame;
        if (cursor == null) {
            cursor = frame;
        }
        return frame;
    }

    /** Returns the newest frame if it can still take records. */
    @Nullable
    Frame open() {
        return open;
    }

    void setOpen(@Nullable Frame frame) {
        open = frame;
    }

    void charge(Frame frame, int bytes) {
        frame.charge += bytes;
        charged += bytes;
    }

    void messageEnds(Frame frame, int size) {
        frame.messages++;
        frame.payload += size;
        accepted++;
    }

    /** Counts a message that was accepted but will never be sent, so that it can never seem confirmed. */
    void lose() {
        accepted++;
    }

    long charged() {
        return charged;
    }

    long accepted() {
        return accepted;
    }

    /** Any thread may ask. */
    long confirmed() {
        return confirmed;
    }

    boolean isEmpty() {
        return first == null;
    }

    boolean hasUnsent() {
        return cursor != null;
    }

    /** Returns whether a frame waits and the peer's window admits it. */
    boolean sendable() {
        // Not even one large message puts more than a queue's worth in flight, where other streams would wait behind
        // it.
        if (cursor == null || (inFlight >= queueLimit && !wasSent(cursor))) {
            return false;
        }
        boolean admitted = cursor.cost == 0 || wasSent(cursor) || windowIsOpen();
        if (!admitted && !stalled) {
            counters.add(Counter.WINDOW_STALLS, 1);
        }
        stalled = !admitted;
        return admitted;
    }

    /** Returns the frame that {@link #sendable} found, as now sent on {@code path}. */
    Frame take(Path path) {
        Frame frame = Objects.requireNonNull(cursor);
        frame.path = path;
        if (frame.next == null) {
            open = null;
        }
        if (!wasSent(frame)) {
            sentSequence++;
            sentCost += frame.cost;
            inFlight += frame.charge;
            counters.add(Counter.MESSAGES_SENT, frame.messages);
            counters.add(Counter.BYTES_SENT, frame.payload);
            // Asking each quarter of the queue keeps it draining, with few acknowledgements of their own.
            chargedSinceAsking += frame.charge;
            frame.ackNow |= chargedSinceAsking >= queueLimit / 4;
            chargedSinceAsking = frame.ackNow ? 0 : chargedSinceAsking;
        }
        seekUnsent(frame.next);
        return frame;
    }

    /** Has the peer acknowledge all that is here as soon as it arrives. */
    void askForAck() {
        if (last != null) {
            last.ackNow = true;
            askDue |= last.path != null;
        }
    }

    /** Like {@link #askForAck}, unless the last frame has asked already. */
    void askForAckOnce() {
        if (last != null && !last.ackNow) {
            askForAck();
        }
    }

    boolean askDue() {
        return askDue;
    }

    boolean takeAskDue() {
        boolean due = askDue;
        askDue = false;
        return due;
    }

    int lastSentSequence() {
        return sentSequence - 1;
    }

    /** Frees the frames before {@code ack}, and returns whether there were any. A stale value is ignored. */
    boolean acknowledge(int ack) throws Violation {
        if (ack - sentSequence > 0) {
            throw new Violation("it acknowledged " + (ack - sentSequence) + " frames that were never sent");
        }
        if (first == null || ack - first.sequence <= 0) {
            return false;
        }
        long messages = confirmed;
        while (first != null && ack - first.sequence > 0 && wasSent(first)) {
            messages += removeFirst(first);
        }
        confirmed = messages;
        return true;
    }

    /** Returns whether the window has opened further. A stale value is ignored. */
    boolean peerConsumed(int consumed) throws Violation {
        if (consumed - peerConsumed <= 0) {
            return false;
        }
        if (consumed - peerConsumed > sentCost - peerConsumed) {
            throw new Violation("it granted a false credit: it claims to have read more than was sent");
        }
        peerConsumed = consumed;
        return true;
    }

    /** Has whatever went to a dead path sent again. That path must no longer be reading the frames. */
    void rewind(Path dead) {
        for (Frame frame = first; frame != null; frame = frame.next) {
            // One that was passed through has arrived, if there is another path to go on with.
            if (dead.equals(frame.path) && frame.head != null) {
                frame.path = null;
            }
        }
        seekUnsent(first);
        askForAck();
    }

    /** Drops every frame, and what was kept for reuse. */
    void clear() {
        while (first != null) {
            removeFirst(first);
        }
        open = null;
        spare = null;
    }

    private boolean windowIsOpen() {
        return sentCost - peerConsumed < peerWindow;
    }

    private boolean wasSent(Frame frame) {
        return frame.sequence - sentSequence < 0;
    }

    private void seekUnsent(@Nullable Frame from) {
        Frame frame = from;
        while (frame != null && frame.path != null) {
            frame = frame.next;
        }
        cursor = frame;
    }

    private int removeFirst(Frame frame) {
        first = frame.next;
        if (first == null) {
            last = null;
        }
        if (frame.path == null) {
            seekUnsent(first);
        }
        int messages = frame.messages;
        charged -= frame.charge;
        inFlight -= wasSent(frame) ? frame.charge : 0;
        frame.clear();
        frame.next = spare;
        spare = frame;
        return messages;
    }
}
