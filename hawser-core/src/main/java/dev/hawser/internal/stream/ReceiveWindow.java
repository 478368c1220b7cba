package dev.hawser.internal.stream;

import dev.hawser.Counter;
import dev.hawser.Option;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.memory.MemoryBudget;
import dev.hawser.internal.path.Path;
import dev.hawser.internal.report.Counters;
import dev.hawser.internal.text.Units;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Records;
import dev.hawser.internal.wire.Timing;
import dev.hawser.internal.wire.Violation;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * The half of a {@link ReceiveLog} that grants the peer room and acknowledges what has arrived. It is a superclass so that a frame reaches both halves through one object. Runs on the loop, unless a method says otherwise.
 *
 * <pre>  consumed &lt;= received &lt;= granted</pre>
 *
 * Everything between {@code consumed} and {@code granted} is paid for from the node's budget, except for a small
 * {@linkplain Frames#floor floor}. So there is memory for whatever the peer may send. If a message runs past the grant,
 * the grant is extended to the message's end or not at all.
 */
abstract class ReceiveWindow implements MemoryBudget.Holder {
    /** The heap bytes that an open message takes beyond its payload. */
    private static final int OPEN_OVERHEAD = 128;

    private static final int UNCHARGED_OPEN_MESSAGES = 64;
    private static final int LARGEST_STEP = 64 * 1024;
    private static final long RECALL_PERIOD_NS = 1_000_000_000;
    private static final long LOG_STALL_NS = 5_000_000_000L;
    private static final long NEVER = Long.MAX_VALUE;

    final int id;
    final StreamState stream;
    final StreamContext context;
    private final Counters counters;
    final MessageSink sink;
    final MemoryBudget.Account account;
    private final Signal review;
    private final int window;
    private final int floor;
    final int maxMessage;
    long received;
    long granted;

    /** See {@link #acknowledgeEarly}. */
    private long delivering;

    /** When {@link #received} reaches this position, the grant and the acknowledgement are reviewed. */
    long reviewAt;

    /** The message that is being joined from several frames, if its header has arrived. */
    final PartialMessage partial;

    /** The bytes that the application has not finished with are {@code retained - released}. */
    private volatile long retained;

    private final AtomicLong released = new AtomicLong();
    private final AtomicInteger open = new AtomicInteger();

    /** When {@link #released} reaches this value, the grant is reviewed. */
    private volatile long reviewAtReleased;

    /** Whether the peer has more to send than it has been granted. */
    private volatile boolean starved;

    private volatile boolean overfull;
    private volatile boolean ended;

    /** The bytes that this log has taken from the budget, reserves included. */
    private long paid;

    /** How far beyond {@link #received} the log grants without being asked. Doubles with use, and shrinks without. */
    private int lookahead;

    // What the peer has asked.
    private int lastAsk;
    private long wanted;
    private long announcedAt = -1;
    private long ackAt = NEVER;
    private long endAt = NEVER;

    // What the peer has been told.
    private long acknowledged;
    private boolean grantDue;
    private volatile boolean lacksMemory;

    /**
     * The lower grant that an unanswered recall offers, or NEVER. Until it answers, the peer may still
     * use {@link #granted}.
     */
    private long recalledTo = NEVER;

    private int recall;
    private long periodStartNs;
    private long receivedAtPeriodStart;
    private long progress;
    private long stalledSinceNs = NEVER;
    private boolean stallLogged;

    ReceiveWindow(int id, StreamState stream, StreamContext context, MessageSink sink, MemoryBudget.Purpose purpose) {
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
        this.partial = new PartialMessage(context.pool(), sink);
        this.granted = floor;
        this.lookahead = floor;
        this.reviewAt = floor / 2;
        this.reviewAtReleased = floor / 2;
    }

    /** Returns where the bytes end that have come out of order, or 0. */
    abstract long earlyEnd();

    /** Returns null unless the peer has announced a large message. */
    abstract @Nullable PlacedMessages placed();

    /** Drops all that has come out of order. */
    abstract void dropAhead();

    // ---- Frames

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
        if (whole && wantedNow - sent > Records.length(maxMessage + Timing.BYTES)) {
            throw tooLarge(wantedNow - sent - Records.HEADER);
        }
        long used = Math.max(Math.max(received, earlyEnd()), placedEnd());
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
            // The peer may have withdrawn the message for which this log took the reserve.
            recallBeyond(floor);
        }
        requestAckAt(sent);
        review(false);
    }

    /** Sends a GRANT if one is due, and returns false if the path had no room for it. */
    boolean sendGrant(Path path) {
        if (grantDue) {
            PlacedMessages placed = placed();
            int flags = (endAt != NEVER ? Frames.END : 0)
                    | (lacksMemory ? Frames.NO_MEMORY : 0)
                    | (placed != null && placed.isDeclining() ? Frames.NO_PLACING : 0);
            long numbers = Integer.toUnsignedLong(recall) | (placed == null ? 0 : (long) placed.refusedPass() << 32);
            long lead = Frames.lead(Frames.GRANT, flags, id, Frames.GRANT_LENGTH);
            if (!path.sendWords(lead, received, Math.min(granted, recalledTo), numbers, 0)) {
                return false;
            }
            grantDue = false;
            acknowledged = received;
        }
        return true;
    }

    /**
     * Lets the next frame be acknowledged while it is still being delivered, because its bytes are a copy that the sender's log does not need. An answer that a handler sends at once then confirms what it answers.
     */
    void acknowledgeEarly(int length) {
        delivering = Math.min(received + length, granted);
    }

    boolean owesAck() {
        return Math.max(received, delivering) > acknowledged;
    }

    int ackFlag() {
        return Frames.holdsReplies(id) ? Frames.ACKS_REPLIES : Frames.ACKS_MESSAGES;
    }

    /** Returns how far the log has arrived, for the ack of an outgoing DATA frame, and notes it as acknowledged. */
    long acknowledge() {
        acknowledged = Math.max(received, delivering);
        return acknowledged;
    }

    void repeatAck() {
        scheduleGrant();
    }

    boolean hasBeenAsked() {
        return lastAsk != 0;
    }

    boolean hasEnded() {
        return ended;
    }

    long received() {
        return received;
    }

    /** Returns whether the peer has ended this log, and all of it has arrived. */
    boolean isComplete() {
        return received == endAt && !partial.isActive();
    }

    void checkEnd(long position) throws Violation {
        if (position > endAt) {
            throw new Violation("it sent data after the end of its stream");
        }
    }

    void checkGranted(long position, int length) throws Violation {
        if (position < 0 || position > granted - length) {
            throw new Violation("it sent beyond its grant, which the window of " + Units.size(window)
                    + " and this node's memory set");
        }
    }

    Violation tooLarge(long size) {
        return new Violation(
                "it announced a message of " + size + " bytes, over the max-message-size of " + Units.size(maxMessage));
    }

    /**
     * Notes that the peer wants an acknowledgement once the log has arrived up to {@code position}. If another request
     * is pending, the higher position is kept, and what has arrived so far is acknowledged now.
     */
    void requestAckAt(long position) {
        if (ackAt != NEVER && received > acknowledged) {
            scheduleGrant();
        }
        ackAt = ackAt == NEVER ? position : Math.max(ackAt, position);
        reviewAt = Math.min(reviewAt, ackAt);
    }

    private long placedEnd() {
        PlacedMessages placed = placed();
        return placed == null ? 0 : placed.end();
    }

    // ---- What the application holds

    /** Counts delivered bytes that stay with the application or in its queue, until they are released. */
    void retain(int bytes) {
        long before = retained;
        retained = before + bytes;
    }

    /** Counts retained bytes that the application has finished with. Any thread may call it. */
    void release(int bytes) {
        long total = released.addAndGet(bytes);
        if (ended) {
            settleAfterEnd();
        } else if (total >= reviewAtReleased) {
            review.raise();
        }
    }

    /**
     * Counts an {@link OwnedMessage} that the application now holds. Its object overhead is charged to the budget,
     * since tiny messages would otherwise take many times the memory that is paid for. Any thread may call it.
     */
    void opened() {
        if (open.incrementAndGet() % UNCHARGED_OPEN_MESSAGES == 0) {
            review.raise();
        }
    }

    /** Undoes {@link #opened}, and releases the message's bytes. Any thread may call it. */
    void closed(int bytes) {
        open.decrementAndGet();
        release(bytes);
    }

    /**
     * Returns whether the application has so many messages open that there is no memory to give it another. Any thread
     * may call it.
     */
    boolean isOverfull() {
        return overfull;
    }

    /** Returns whether the peer has more to send than it has been granted. */
    boolean isStarved() {
        return starved;
    }

    /** The sink has begun to wait, so the next message may now use a reserve. Any thread may call it. */
    void onReaderWaits() {
        if (starved) {
            review.raise();
        }
    }

    /** Describes why this end keeps its peer from sending, or returns an empty string. Any thread may call it. */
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
    public void onReserveTurn() {
        review.raise();
    }

    @Override
    public void onStalled() {
        stream.abortStalledReader();
    }

    // ---- Grants

    /** The log has arrived up to {@link #reviewAt}. */
    void reviewAfterData() {
        lookahead = received + lookahead / 2 >= granted ? (int) Math.min(window, 2L * lookahead) : lookahead;
        review(false);
    }

    /** A message has begun that runs past the grant. Granting the rest now lets its buffer have the full size from the start. */
    void reviewForMessage(int size) {
        lookahead = (int) Math.min(window, Math.max(lookahead, 2L * size));
        review(false);
    }

    /** Gives back what has been consumed, and grants what the window and the budget allow. */
    void review(boolean allowSmallGrant) {
        if (ended) {
            return;
        }
        long seen = released.get();
        long consumed = (partial.isActive() ? partial.start() : received) - (retained - seen);
        long before = granted;
        boolean lacked = lacksMemory;
        settle(consumed);
        if (recalledTo == NEVER) {
            // Set starved before calling sink.isWaiting(). A reader that begins to wait sets its own flag first and
            // then reads starved, so at least one of the two threads sees the other's write.
            starved = true;
            lacksMemory = false;
            granted = Math.max(granted, consumed + floor);
            if (admitNextMessage(consumed)) {
                grantAhead(consumed, allowSmallGrant || sink.isWaiting());
            }
            starved = Math.max(wanted, partial.isActive() ? partial.end() : 0) > granted;
            lacksMemory &= starved;
        }
        if (received >= ackAt) {
            ackAt = NEVER;
            grantDue |= received > acknowledged;
        }
        if (grantDue || granted > before || lacksMemory != lacked || (received == granted && received > acknowledged)) {
            scheduleGrant();
        }
        assert consumed <= received && received <= granted && paid >= 0;
        noteStall();
        planNextReview(seen);
        if (received == endAt) {
            endCleanly();
        }
    }

    /** Returns how much more must be paid for a grant up to {@code upTo}. A negative result is a surplus. */
    private long unpaid(long consumed, long upTo) {
        return upTo
                - consumed
                - floor
                + (long) OPEN_OVERHEAD * Math.max(0, open.get() - UNCHARGED_OPEN_MESSAGES)
                - paid;
    }

    private void settle(long consumed) {
        long unpaid = unpaid(consumed, granted);
        long surplus = Math.clamp(-unpaid, 0, paid);
        if (surplus > 0 || account.holdsReserve()) {
            paid -= surplus;
            account.give(surplus);
        }
        long missing = unpaid > Records.HEADER ? unpaid - pay(1, unpaid, MemoryBudget.Use.SENDING) : 0;
        boolean full = missing > Records.HEADER && open.get() > UNCHARGED_OPEN_MESSAGES;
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

    /**
     * If the grant ends inside the next message, tries to extend it to that message's end. Returns false if the grant
     * still ends inside the message.
     */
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
        // A record's header is granted free of charge, so that no reserve is held before the message's size is known.
        if (cost > Records.HEADER && pay(cost, cost, MemoryBudget.Use.RECEIVING) == 0) {
            if (!sink.isWaiting()) {
                account.leaveLine();
                lacksMemory = true;
                return false;
            }
            // This message may have used room that was granted for an announced one, and so be partly paid for from the
            // reserve. In that case take the rest out of turn, or the log would wait in line for itself.
            boolean toppedUp =
                    granted - start > floor && account.topUp(cost, Records.length(maxMessage + Timing.BYTES));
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

    private void grantAhead(long consumed, boolean allowSmallGrant) {
        long windowEnd = Math.min(consumed + window, endAt);
        long asked = announcedAt < 0 ? Math.min(wanted, windowEnd) : 0;
        long ahead = Math.min(received + lookahead, windowEnd);
        if (allowSmallGrant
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
        // Review when half of the lookahead is left. If less is left already, the grant could not grow, so review when
        // it is nearly used up.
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

    void scheduleGrant() {
        grantDue = true;
        stream.flowControlDue();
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

    /** Returns whether the log has an acknowledgement to send, memory to give back, or a stall to watch. */
    boolean needsTick() {
        return received > acknowledged || paid > 0 || starved || overfull;
    }

    /** While {@code pausedByNode}, the application is not at fault for consuming nothing, so it counts as progress. */
    void tick(long nowNs, boolean pausedByNode) {
        PlacedMessages placed = placed();
        long moved = received + released.get() + (placed == null ? 0 : placed.landedBytes());
        if (moved != progress || pausedByNode) {
            progress = moved;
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

    /**
     * Recalls the room that lies more than {@code ahead} bytes beyond {@link #received} and that the peer has not asked
     * for, if there is enough of it to be worth a recall.
     */
    private void recallBeyond(int ahead) {
        long needed = Math.max(Math.max(received + ahead, wanted), partial.isActive() ? partial.end() : 0);
        needed = Math.max(needed, placedEnd());
        if (paid > 0 && recalledTo == NEVER && granted - needed > ahead - floor) {
            recalledTo = needed;
            recall++;
            scheduleGrant();
        }
    }

    /** The connection is over. Messages that the application still holds stay paid for until it closes them. */
    void end() {
        partial.clear();
        dropAhead();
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
