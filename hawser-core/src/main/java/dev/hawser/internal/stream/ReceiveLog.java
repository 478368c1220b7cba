package dev.hawser.internal.stream;

import dev.hawser.Counter;
import dev.hawser.Option;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.memory.MemoryBudget;
import dev.hawser.internal.memory.Unchecked;
import dev.hawser.internal.path.Path;
import dev.hawser.internal.report.Counters;
import dev.hawser.internal.text.Units;
import dev.hawser.internal.wire.Bytes;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Records;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * The receiving end of a log: puts frames in order, cuts them into messages, and grants the peer room for more. On the
 * loop, unless a method says otherwise.
 *
 * <pre>  consumed &lt;= received &lt;= granted</pre>
 *
 * Everything between {@code consumed} and {@code granted} is paid for from the node's budget, but for a small floor. So
 * whatever the peer may send, there is memory for it. A message that runs past the grant is admitted whole or not at all.
 */
final class ReceiveLog implements MemoryBudget.Holder {
    /** Takes the messages. */
    interface Sink {
        /** Comes before the messages of one frame. {@code base} is its address for {@link Unchecked}, or 0. */
        void beginFrame(MemorySegment frame, long base);

        /** {@code whole} is an array that holds just this message and may be kept, if there is one. */
        void deliver(MemorySegment memory, long at, int size, int tag, byte @Nullable [] whole) throws Violation;

        void endFrame();

        /** Returns whether it would take the next message at once, so that the message may use a reserve. */
        boolean isWaiting();

        /** Returns whether this message will be seen in place, and so needs no array of its own. */
        boolean takesInPlace(int tag);

        /** See {@link ReceiveLog#isOverfull}. */
        default void onOverfullChanged() {}
    }

    /** What a message that the application holds takes on the heap, beyond its bytes. */
    private static final int OPEN_OVERHEAD = 128;

    private static final int OPEN_FOR_FREE = 64;
    private static final int LARGEST_STEP = 64 * 1024;
    private static final long RECALL_PERIOD_NS = 1_000_000_000;
    private static final long LOG_STALL_NS = 5_000_000_000L;
    private static final long NEVER = Long.MAX_VALUE;

    private final int id;
    private final StreamState stream;
    private final StreamContext context;
    private final Counters counters;
    private final Sink sink;
    private final MemoryBudget.Account account;
    private final Signal review;
    private final int window;
    private final int floor;
    private final int maxMessage;
    private @Nullable EarlyFrames early;

    private long received;
    private long granted;

    /** Until the log reaches this position, nothing has to be decided or said. */
    private long reviewAt;

    /** The message that is being joined from several frames, if its header has arrived. */
    private final PartialMessage partial;

    /** The bytes that the application has not finished with are {@code retained - released}. */
    private volatile long retained;

    private final AtomicLong released = new AtomicLong();
    private final AtomicInteger open = new AtomicInteger();
    private volatile long reviewAtReleased;
    private volatile boolean starved;
    private volatile boolean overfull;
    private volatile boolean ended;

    /** What the budget has given. */
    private long paid;

    /** How far ahead of the peer it grants unasked. It doubles with use, and shrinks without. */
    private int lookahead;

    // What the peer has asked.
    private int lastAsk;
    private long wanted;
    private long announcedAt = -1;
    private long ackAt = NEVER;
    private long endAt = NEVER;

    // What it has been told.
    private long acknowledged;
    private boolean grantDue;
    private volatile boolean lacksMemory;

    /** While a recall is unanswered the peer may still use {@link #granted}, but is offered only this. */
    private long recalledTo = NEVER;

    private int recall;
    private long periodStartNs;
    private long receivedAtPeriodStart;
    private long progress;
    private long stalledSinceNs = NEVER;
    private boolean stallLogged;

    ReceiveLog(int id, StreamState stream, StreamContext context, Sink sink, MemoryBudget.Purpose purpose) {
        this.id = id;
        this.stream = stream;
        this.context = context;
        this.counters = context.counters();
        this.sink = sink;
        this.account = context.budget().open(purpose, this);
        this.review = context.signal(() -> review(false));
        this.window = context.options().get(Option.WINDOW);
        this.floor = Frames.floor(id, window);
        this.maxMessage = context.options().get(Option.MAX_MESSAGE_SIZE);
        this.partial = new PartialMessage(context.pool());
        this.granted = floor;
        this.lookahead = floor;
        this.reviewAt = floor / 2;
        this.reviewAtReleased = floor / 2;
    }

    // ---- Frames

    /** {@code base} is the address of {@code frame} for {@link Unchecked}, or 0. */
    void onData(MemorySegment frame, long base, long at, int length, long position, int flags)
            throws Violation, FabricException {
        long end = position + length;
        if (position == received && end <= granted && early == null) {
            read(frame, base, (int) at, length);
        } else {
            onDataOutOfOrder(frame, at, length, position);
        }
        if ((flags & Frames.ACK_NOW) != 0) {
            askedThrough(end);
        }
        if (received >= reviewAt) {
            lookahead = received + lookahead / 2 >= granted ? (int) Math.min(window, 2L * lookahead) : lookahead;
            review(false);
        }
    }

    void onAsk(long sent, long wantedNow, long kept, int recallSeen, int number, int flags) throws Violation {
        if (number - lastAsk <= 0) {
            return;
        }
        lastAsk = number;
        boolean whole = (flags & Frames.WHOLE) != 0;
        if (sent > granted || wantedNow < sent) {
            throw new Violation("it asked for room from " + sent + " to " + wantedNow
                    + " of a log that is granted up to " + granted);
        }
        if (whole && wantedNow - sent > Records.length(maxMessage)) {
            throw tooLarge(wantedNow - sent - Records.HEADER);
        }
        long used = early == null ? received : early.end();
        if ((flags & Frames.END) != 0) {
            if (endAt != NEVER && endAt != wantedNow) {
                throw new Violation("it moved the end of its stream from " + endAt + " to " + wantedNow);
            }
            endAt = wantedNow;
            checkEnd(used);
            grantDue = true;
        }
        if (recalledTo != NEVER && recallSeen == recall) {
            if (Math.max(used, sent) > Math.max(kept, recalledTo)) {
                throw new Violation("it gave back room that it had used");
            }
            // A message that has begun may have its buffer already.
            granted = Math.clamp(Math.max(kept, partial.isActive() ? partial.end() : 0), recalledTo, granted);
            grantDue |= granted > kept;
            recalledTo = NEVER;
        }
        wanted = wantedNow;
        announcedAt = whole ? sent : -1;
        if (wanted > granted) {
            lookahead = (int) Math.min(window, 2 * Math.max(lookahead, Math.min(window, wanted - received)));
        }
        if (account.holdsReserve()) {
            // The message for which it took the reserve may have been withdrawn.
            recallBeyond(floor);
        }
        askedThrough(sent);
        review(false);
    }

    /** Sends a GRANT if one is due, and returns false if the path had no room for it. */
    boolean sendGrant(Path path) {
        if (grantDue) {
            int flags = (endAt != NEVER ? Frames.END : 0) | (lacksMemory ? Frames.NO_MEMORY : 0);
            long lead = Frames.lead(Frames.GRANT, flags, id, Frames.GRANT_LENGTH);
            if (!path.sendWords(lead, received, Math.min(granted, recalledTo), recall, 0)) {
                return false;
            }
            grantDue = false;
            acknowledged = received;
        }
        return true;
    }

    boolean owesAck() {
        return received > acknowledged;
    }

    int ackFlag() {
        return Frames.holdsReplies(id) ? Frames.ACKS_REPLIES : Frames.ACKS_MESSAGES;
    }

    /** Returns how far the log has arrived, for a DATA frame that goes the other way. */
    long acknowledge() {
        acknowledged = received;
        return received;
    }

    /** A path has died, perhaps with a GRANT in it. */
    void repeatGrant() {
        if (received > 0 || lastAsk != 0) {
            grant();
        }
    }

    long received() {
        return received;
    }

    /** Returns whether no part of a message is waiting for the rest. */
    boolean isWhole() {
        return !partial.isActive() && early == null;
    }

    /** Returns whether the peer has ended it, and all of it has arrived. */
    boolean isComplete() {
        return received == endAt && !partial.isActive();
    }

    long gaps() {
        return early == null ? 0 : early.gaps(granted - received);
    }

    private void checkEnd(long position) throws Violation {
        if (position > endAt) {
            throw new Violation("it sent data after the end of its stream");
        }
    }

    private Violation tooLarge(long size) {
        return new Violation(
                "it announced a message of " + size + " bytes, over the max-message-size of " + Units.size(maxMessage));
    }

    private void onDataOutOfOrder(MemorySegment frame, long at, int length, long position)
            throws Violation, FabricException {
        if (position < 0 || position > granted - length) {
            throw new Violation("it sent beyond its grant, which the window of " + Units.size(window)
                    + " and this node's memory set");
        }
        if (position > received) {
            checkEnd(position + length);
            early = early != null ? early : new EarlyFrames(partial);
            early.add(position, frame, at, length);
            if (gaps() > 0) {
                stream.checkGaps();
            }
            return;
        }
        if (position + length <= received) {
            // Sent again after a path died, so the acknowledgement may have died with it.
            grant();
            return;
        }
        readFrom(position, frame, at, length);
        for (EarlyFrames.Run run; early != null && (run = early.takeStartingBy(received)) != null; ) {
            early = early.isEmpty() ? null : early;
            byte[] bytes = run.bytes();
            if (bytes != null) {
                readFrom(run.position(), MemorySegment.ofArray(bytes), 0, run.length());
            } else {
                readFrom(run.position(), partial.memory(), partial.offsetOf(run.position()), run.length());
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
        Sink to = sink;
        int at = from;
        int messages = 0;
        int bytes = 0;
        try {
            while (at <= end - Records.HEADER) {
                long header = base != 0 ? Unchecked.get(base + at) : frame.get(Bytes.LONG, at);
                int size = (int) header;
                int next = at + Records.length(size);
                // An unpadded record's size has its top bit set, so the unsigned comparison stops at those too.
                if (Integer.compareUnsigned(size, maxMessage) > 0 || next > end) {
                    break;
                }
                to.deliver(frame, at + Records.HEADER, size, Records.tagOf(header), null);
                messages++;
                bytes += size;
                at = next;
            }
            return at;
        } finally {
            counters.addReceived(messages, bytes);
        }
    }

    /** Reads a record that is unpadded, or runs past its frame, or is wrong. Returns where it has got to. */
    private long readUnusual(MemorySegment frame, long at, long end) throws Violation, FabricException {
        if (end - at < Records.HEADER) {
            throw new Violation("a record's header is cut short");
        }
        long header = frame.get(Bytes.LONG, at);
        int size = Records.size(header);
        if (size > maxMessage) {
            throw tooLarge(size);
        } else if (Records.lengthOf(header) <= end - at) {
            sink.deliver(frame, at + Records.HEADER, size, Records.tagOf(header), null);
            counters.addReceived(1, size);
            return at + Records.lengthOf(header);
        }
        partial.begin(received, header, sink.takesInPlace(Records.tagOf(header)));
        received += Records.HEADER;
        if (partial.end() > granted) {
            // Decided now, so that the buffer can have its full size from the start.
            review(false);
        }
        return continuePartial(frame, at + Records.HEADER, (int) (end - at - Records.HEADER));
    }

    private long continuePartial(MemorySegment frame, long at, int available) throws Violation, FabricException {
        int length = (int) Math.min(available, partial.end() - received);
        if (partial.add(frame, at, length, received, granted) && early != null) {
            early.moveIntoPartial();
        }
        if (received + length == partial.end()) {
            counters.addReceived(1, partial.size());
            partial.deliverTo(sink);
            reviewAt = account.holdsReserve() ? 0 : reviewAt;
        }
        return at + length;
    }

    /** Of two requests the later one is kept, and the earlier is answered with what has arrived so far. */
    private void askedThrough(long position) {
        if (ackAt != NEVER && received > acknowledged) {
            grant();
        }
        ackAt = ackAt == NEVER ? position : Math.max(ackAt, position);
        reviewAt = Math.min(reviewAt, ackAt);
    }

    // ---- What the application holds

    /** A message, or with {@code bytes} alone a part of one, stays with the application or in its queue. */
    void retain(int bytes) {
        long before = retained;
        retained = before + bytes;
    }

    /** Any thread may call this and the next four. */
    void release(int bytes) {
        long total = released.addAndGet(bytes);
        if (ended) {
            settleAfterEnd();
        } else if (total >= reviewAtReleased) {
            review.raise();
        }
    }

    /** Counts a message that has become an object of its own. Tiny ones would otherwise take many times their share. */
    void opened() {
        if (open.incrementAndGet() % OPEN_FOR_FREE == 0) {
            review.raise();
        }
    }

    void closed(int bytes) {
        open.decrementAndGet();
        release(bytes);
    }

    /** Returns whether the application has so many messages open that there is no memory to give it another. */
    boolean isOverfull() {
        return overfull;
    }

    /** The sink has begun to wait. */
    void onReaderWaits() {
        if (starved) {
            review.raise();
        }
    }

    /** Says how this end holds its peer up, or nothing. Any thread may ask. */
    String stall() {
        if (!starved && !overfull) {
            return "";
        }
        long held = retained - released.get();
        return lacksMemory || overfull
                ? "this node has " + context.budget()
                : "this end's application has " + Units.size(held) + " unread or not closed, which fills the window";
    }

    @Override
    public void onTurn() {
        review.raise();
    }

    @Override
    public void onStalled() {
        stream.abortStalledReader();
    }

    // ---- Grants

    /** Gives back what has been consumed, and grants what the window and the budget allow. */
    private void review(boolean evenALittle) {
        if (ended) {
            return;
        }
        long seen = released.get();
        long consumed = (partial.isActive() ? partial.start() : received) - (retained - seen);
        long before = granted;
        boolean lacked = lacksMemory;
        settle(consumed);
        if (recalledTo == NEVER) {
            // Set before the sink is asked. A reader that begins to wait sets its own flag first, and then reads this.
            starved = true;
            lacksMemory = false;
            granted = Math.max(granted, consumed + floor);
            if (admitNextMessage(consumed)) {
                grantAhead(consumed, evenALittle || sink.isWaiting());
            }
            starved = Math.max(wanted, partial.isActive() ? partial.end() : 0) > granted;
            lacksMemory &= starved;
        }
        if (received >= ackAt) {
            ackAt = NEVER;
            grantDue |= received > acknowledged;
        }
        if (grantDue || granted > before || lacksMemory != lacked || (received == granted && received > acknowledged)) {
            grant();
        }
        assert consumed <= received && received <= granted && paid >= 0;
        noteStall();
        planNextReview(seen);
        if (received == endAt) {
            endCleanly();
        }
    }

    private long unpaid(long consumed, long upTo) {
        return upTo - consumed - floor + (long) OPEN_OVERHEAD * Math.max(0, open.get() - OPEN_FOR_FREE) - paid;
    }

    private void settle(long consumed) {
        long unpaid = unpaid(consumed, granted);
        long surplus = Math.clamp(-unpaid, 0, paid);
        if (surplus > 0 || account.holdsReserve()) {
            paid -= surplus;
            account.give(surplus);
        }
        long missing = unpaid > Records.HEADER ? unpaid - pay(1, unpaid, MemoryBudget.Use.SENDING) : 0;
        boolean full = missing > Records.HEADER && open.get() > OPEN_FOR_FREE;
        if (full != overfull) {
            overfull = full;
            sink.onOverfullChanged();
        }
    }

    private long pay(long least, long most, MemoryBudget.Use use) {
        long taken = account.take(least, most, use);
        paid += taken;
        return taken;
    }

    /** Extends the grant to the end of a message that it cuts, and returns whether it cuts none now. */
    private boolean admitNextMessage(long consumed) {
        long start = partial.isActive() ? partial.start() : received;
        long end = partial.isActive()
                ? partial.end()
                : announcedAt == received ? wanted : Math.min(wanted, received + Records.HEADER);
        if (end <= granted || start - consumed >= window) {
            account.leaveLine();
            return end <= granted;
        }
        long cost = unpaid(consumed, end);
        // A header is free, so that no reserve is held before the size of its message is known.
        if (cost > Records.HEADER && pay(cost, cost, MemoryBudget.Use.RECEIVING) == 0) {
            if (!sink.isWaiting()) {
                account.leaveLine();
                lacksMemory = true;
                return false;
            }
            // Another message may have taken the room of the one that was announced, so that this one is partly paid.
            boolean toppedUp = granted - start > floor && account.topUp(cost, Records.length(maxMessage));
            if (!toppedUp && !account.takeInTurn(cost, true)) {
                lacksMemory = true;
                return false;
            }
            paid += cost;
        }
        account.leaveLine();
        granted = end;
        return true;
    }

    private void grantAhead(long consumed, boolean evenALittle) {
        long windowEnd = Math.min(consumed + window, endAt);
        long asked = announcedAt < 0 ? Math.min(wanted, windowEnd) : 0;
        long ahead = Math.min(received + lookahead, windowEnd);
        if (evenALittle
                || Math.max(asked, ahead) - granted >= Math.min(lookahead / 4, LARGEST_STEP)
                || asked == wanted) {
            lacksMemory = !extend(consumed, asked, MemoryBudget.Use.RECEIVING);
            var _ = extend(consumed, ahead, MemoryBudget.Use.AHEAD);
        }
    }

    /** Grants as much of the way to {@code target} as there is memory for, and returns whether that was all of it. */
    private boolean extend(long consumed, long target, MemoryBudget.Use use) {
        if (target <= granted) {
            return true;
        }
        long cost = Math.max(0, unpaid(consumed, target));
        long missing = cost == 0 ? 0 : cost - pay(Math.min(cost, floor), cost, use);
        granted = Math.max(granted, target - missing);
        return missing == 0;
    }

    private void planNextReview(long releasedSoFar) {
        long ahead = granted - received;
        // At half of the lookahead. If that is past already, the grant could not grow, and is looked at when it is used
        // up.
        long renewAt =
                ahead > lookahead / 2 ? granted - lookahead / 2 : ahead > floor / 2 ? granted - floor / 2 : granted - 7;
        reviewAt = Math.min(Math.max(renewAt, received + 1), Math.min(ackAt, endAt));
        long step = account.holdsReserve() || overfull
                ? 1
                : lacksMemory ? floor / 2 : starved ? Math.min(window / 4, LARGEST_STEP) : window / 4;
        reviewAtReleased = releasedSoFar + step;
        if (released.get() >= releasedSoFar + step) {
            review.raiseOnLoop();
        }
    }

    private void grant() {
        grantDue = true;
        stream.statusDue();
    }

    private void noteStall() {
        boolean stalled = starved && (granted - received < Records.HEADER || announcedAt == received);
        if (!stalled) {
            stalledSinceNs = NEVER;
            stallLogged = false;
        } else if (stalledSinceNs == NEVER) {
            stalledSinceNs = context.loop().nowNs();
            counters.add(lacksMemory ? Counter.MEMORY_STALLS : Counter.READER_STALLS, 1);
        }
    }

    private void endCleanly() {
        if (partial.isActive()) {
            stream.onViolation(new Violation("it ended its stream in the middle of a message"));
        } else {
            stream.onLogComplete();
        }
    }

    // ---- Time, and the end

    /** Returns whether it has an acknowledgement to send, memory to give back, or a stall to watch. */
    boolean needsTick() {
        return received > acknowledged || paid > 0 || starved || overfull;
    }

    /** {@code blameless} says that the node, and not the application, keeps it from consuming. */
    void tick(long nowNs, boolean blameless) {
        if (received + released.get() != progress || blameless) {
            progress = received + released.get();
            account.progressed(nowNs);
        }
        if (nowNs - periodStartNs >= RECALL_PERIOD_NS) {
            recallIfUnused();
            periodStartNs = nowNs;
            receivedAtPeriodStart = received;
        }
        if (!needsTick()) {
            return;
        }
        grantDue |= received > acknowledged;
        review(true);
        if (account.isWaiting()) {
            account.endStalledHolders(nowNs, context.peerTimeoutNs());
        }
        if (!stallLogged && stalledSinceNs != NEVER && nowNs - stalledSinceNs >= LOG_STALL_NS) {
            stallLogged = true;
            context.loop()
                    .errors()
                    .warn(
                            lacksMemory ? "memory" : "unread",
                            "stream " + Frames.streamOf(id) + " from " + context.peer() + " has been held up for "
                                    + Units.time(nowNs - stalledSinceNs) + ": " + stall());
        }
    }

    private void recallIfUnused() {
        lookahead = Math.clamp(2 * (received - receivedAtPeriodStart), floor, lookahead);
        recallBeyond(lookahead);
    }

    /** Takes back room that the peer has not asked for, if that is well over {@code ahead}. */
    private void recallBeyond(int ahead) {
        long needed = Math.max(Math.max(received + ahead, wanted), partial.isActive() ? partial.end() : 0);
        if (paid > 0 && recalledTo == NEVER && granted - needed > ahead - floor) {
            recalledTo = needed;
            recall++;
            grant();
        }
    }

    /** The connection is over. What the application still holds stays paid for until it lets go. */
    void end() {
        partial.clear();
        early = null;
        starved = false;
        account.outliveHolder(this);
        ended = true;
        if (overfull) {
            overfull = false;
            sink.onOverfullChanged();
        }
        settleAfterEnd();
    }

    private synchronized void settleAfterEnd() {
        long needed = Math.min(paid, unpaid(0, retained - released.get()) + paid);
        if (needed <= 0) {
            account.close();
        } else {
            account.give(paid - needed);
            account.progressed(context.loop().fabric().nanoTime());
            paid = needed;
        }
    }
}
