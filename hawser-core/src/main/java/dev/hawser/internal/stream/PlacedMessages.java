package dev.hawser.internal.stream;

import dev.hawser.Transport;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.MemoryBudget;
import dev.hawser.internal.memory.Pinned;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.path.Placement;
import dev.hawser.internal.path.RdmaPath;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Records;
import dev.hawser.internal.wire.Violation;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The large messages that the peer has announced in one log. Each gets a buffer, whose ranges are posted as receives, so the device puts the bytes in their final place. The log stays at a message's start until all of it has arrived. Runs on the loop.
 *
 * <p>There is one answer to every trouble: a dead path, memory that cannot be pinned, or a caller that gives up. This end <em>refuses the pass</em>. It forgets all that was announced, and the sender goes back to what is confirmed and begins a new pass. A forgotten message's buffer lives on until the device has finished with it.
 */
final class PlacedMessages {
    /** How long the peer is asked to announce nothing, after this end could not pin a buffer. */
    private static final long DECLINE_NS = 1_000_000_000;

    /** One message. Offsets count bytes of its payload. */
    private final class Entry implements Placement {
        long start;
        long header;

        /** Where the parts that have been announced end. No chunk may cross those offsets. */
        int[] partEnds = new int[1];

        int parts;
        int nextPart;
        int requested;
        int landed;

        /** What the buffer has taken from the budget beyond the message's grant. */
        int slack;

        boolean dropped;

        @Nullable
        Chunk buffer;

        @Nullable
        Destination destination;

        @Nullable
        Entry next;

        int size() {
            return Records.size(header);
        }

        int announced() {
            return partEnds[parts - 1];
        }

        long end() {
            return start + Records.lengthOf(header);
        }

        @Override
        public int log() {
            return id;
        }

        @Override
        public void onLanded(int length, boolean filled) throws Violation {
            if (!dropped && !filled) {
                refuse();
            } else if (!dropped) {
                stream.frameCounters().addFrameReceived(Transport.Kind.RDMA, length);
                landedBytes += length;
                landed += length;
                if (landed == size()) {
                    log.onPlacedMessageWhole();
                }
            }
        }

        @Override
        public boolean isWantedBack() {
            return dropped && destination != null;
        }
    }

    private final ReceiveLog log;
    private final int id;
    private final StreamState stream;
    private final StreamContext context;
    private final MessageSink sink;
    private final MemoryBudget.Account account;
    private final Rails rails;
    private final Deque<Entry> spare = new ArrayDeque<>(0);

    // A list in the log's order. The cursor is the first entry that has bytes which are yet to be asked for.
    private @Nullable Entry first;
    private @Nullable Entry cursor;
    private @Nullable Entry last;

    private int pass;
    private int refusedPass;
    private int priority;
    private long declinedUntilNs = Long.MIN_VALUE;
    private long landedBytes;

    PlacedMessages(ReceiveLog log, int id, StreamState stream, MessageSink sink, MemoryBudget.Account account) {
        this.log = log;
        this.id = id;
        this.stream = stream;
        this.context = stream.context;
        this.sink = sink;
        this.account = account;
        this.rails = stream.streams.rails;
    }

    boolean isEmpty() {
        return first == null;
    }

    /** Returns the position after the last message, or 0. */
    long end() {
        return last == null ? 0 : last.end();
    }

    /** Returns a number that grows with each chunk that arrives. */
    long landedBytes() {
        return landedBytes;
    }

    int refusedPass() {
        return refusedPass;
    }

    boolean isDeclining() {
        return declinedUntilNs != Long.MIN_VALUE && context.loop().nowNs() < declinedUntilNs;
    }

    /** Replies come first, and then the sender's priorities. */
    long rank() {
        return (Frames.holdsReplies(id) ? 1L << 32 : 0) + priority;
    }

    /** Takes the announcement of one part of a message, which lies within the grant. */
    void onAnnounce(long start, long header, int offset, int length, int ofPass, int ofPriority) throws Violation {
        if (ofPass - pass < 0 || ofPass - refusedPass <= 0) {
            return;
        } else if (ofPass != pass) {
            dropAll();
            pass = ofPass;
        }
        priority = ofPriority;
        if (start + Records.lengthOf(header) <= log.received()) {
            log.repeatAck();
        } else if (start < log.received() || isDeclining()) {
            refuse();
        } else {
            addPart(start, header, offset, length);
            context.flush().raiseOnLoop();
        }
    }

    /** Returns whether {@link #request} may be called, having found and pinned the next message's buffer. */
    boolean isReady() {
        Entry entry = cursor;
        if (entry == null || entry.requested == entry.announced() || (entry.buffer == null && !findBuffer(entry))) {
            return false;
        }
        Pinned pinned = rails.pin(Objects.requireNonNull(entry.buffer), true);
        if (pinned != Pinned.NO) {
            return pinned == Pinned.YES;
        }
        Destination destination = entry.destination;
        if (entry.requested > 0) {
            decline();
        } else if (destination != null) {
            destination.needsCopy();
            releaseBuffer(entry);
            entry.destination = null;
            return isReady();
        } else {
            releaseBuffer(entry);
            waitOrDecline(entry);
        }
        return false;
    }

    /** Asks for the next range of about {@code bytes}. */
    void request(RdmaPath path, int bytes) {
        Entry entry = Objects.requireNonNull(cursor);
        int left = entry.partEnds[entry.nextPart] - entry.requested;
        int length = left <= bytes + bytes / 256 ? left : bytes;
        path.place(
                entry,
                entry.start + Records.HEADER + entry.requested,
                Objects.requireNonNull(entry.buffer),
                entry.requested,
                length,
                entry.next != null || entry.requested + length < entry.announced());
        entry.requested += length;
        entry.nextPart += length == left ? 1 : 0;
        cursor = entry.requested == entry.size() ? entry.next : entry;
    }

    /**
     * Delivers the first message if it is whole and starts at {@code position}, and returns its length in the log, or else 0. {@code inMessage} says that the position lies inside another message.
     */
    int deliverAt(long position, boolean inMessage) throws Violation {
        Entry entry = first;
        if (entry != null && (entry.start < position || (entry.start == position && inMessage))) {
            // DATA of another pass has run into it.
            refuse();
            return 0;
        } else if (entry == null || entry.start > position || entry.landed < entry.size()) {
            return 0;
        }
        first = entry.next;
        last = first == null ? null : last;
        Chunk buffer = Objects.requireNonNull(entry.buffer);

        sink.beginFrame(buffer.memory(), buffer.base());
        try {
            sink.deliver(buffer.memory(), 0, entry.size(), Records.tagOf(entry.header), null);
        } finally {
            sink.endFrame();
            releaseBuffer(entry);
        }
        entry.destination = null;
        entry.next = null;
        spare.add(entry);
        return Records.lengthOf(entry.header);
    }

    /** Has the sender begin a new pass. */
    void refuse() {
        refusedPass = pass;
        dropAll();
        log.repeatAck();
    }

    void dropAll() {
        boolean inRegion = false;
        for (Entry entry = first; entry != null; entry = entry.next) {
            entry.dropped = true;
            inRegion |= entry.destination != null;
            releaseBuffer(entry);
        }
        first = null;
        cursor = null;
        last = null;
        if (inRegion) {
            rails.hurry();
        }
    }

    private void addPart(long start, long header, int offset, int length) throws Violation {
        Entry entry = last;
        boolean continues = entry != null && entry.announced() < entry.size();
        boolean inOrder = (entry != null && continues)
                ? start == entry.start && header == entry.header && offset == entry.announced()
                : offset == 0 && start >= end();
        int size = Records.size(header);
        if (!inOrder
                || length < 2
                || length > size - offset
                || !Records.isLarge(size, entry != null && continues ? entry.parts + 1 : 1)) {
            throw new Violation("it announced " + length + " bytes at " + offset + " of a message of " + size
                    + ", out of order or outside the limits");
        }
        if (entry == null || !continues) {
            entry = append(start, header);
        }
        if (entry.parts == entry.partEnds.length) {
            entry.partEnds = Arrays.copyOf(entry.partEnds, 2 * entry.parts);
        }
        entry.partEnds[entry.parts++] = offset + length;
    }

    private Entry append(long start, long header) {
        Entry entry = spare.isEmpty() ? new Entry() : spare.removeLast();
        entry.start = start;
        entry.header = header;
        entry.parts = 0;
        entry.nextPart = 0;
        entry.requested = 0;
        entry.landed = 0;
        if (last == null) {
            first = entry;
        } else {
            last.next = entry;
        }
        last = entry;
        cursor = cursor == null ? entry : cursor;
        return entry;
    }

    private boolean findBuffer(Entry entry) {
        int size = entry.size();
        Destination destination = sink.destinationFor(Records.tagOf(entry.header), entry.start == log.received());
        // A request's trailer must not land in the caller's region.
        if (destination != null
                && destination.takesInPlace(size)
                && Records.trailer(Records.tagOf(entry.header)) == 0) {
            entry.destination = destination;
            entry.buffer = destination.lend(size, () -> {
                if (!entry.dropped && destination.equals(entry.destination)) {
                    refuse();
                }
            });
            return true;
        } else if (destination == null && sink.expectsDestination()) {
            return false;
        }
        int slack = Math.max(0, Pool.capacityFor(size) - size - Pool.SMALL);
        if (slack > 0 && account.take(slack, slack, MemoryBudget.Use.RECEIVING) == 0) {
            waitOrDecline(entry);
            return false;
        }
        entry.slack = slack;
        try {
            entry.buffer = context.pool().take(size);
            return true;
        } catch (FabricException _) {
            releaseBuffer(entry);
            waitOrDecline(entry);
            return false;
        }
    }

    /** An earlier message needs no help to arrive, and then leaves its buffer to this one. */
    private void waitOrDecline(Entry entry) {
        if (entry.equals(first)) {
            decline();
        }
    }

    private void decline() {
        declinedUntilNs = context.loop().nowNs() + DECLINE_NS;
        refuse();
    }

    private void releaseBuffer(Entry entry) {
        if (entry.buffer != null) {
            entry.buffer.release();
            entry.buffer = null;
        }
        if (entry.slack > 0) {
            account.give(entry.slack);
            entry.slack = 0;
        }
    }
}
