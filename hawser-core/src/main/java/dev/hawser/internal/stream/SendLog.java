package dev.hawser.internal.stream;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Transport;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Pinned;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.path.Path;
import dev.hawser.internal.path.PolledPath;
import dev.hawser.internal.path.RdmaPath;
import dev.hawser.internal.path.ShmPath;
import dev.hawser.internal.report.Counters;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.wire.Bytes;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Records;
import dev.hawser.internal.wire.Violation;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The sending end of a log: records are written once, at growing positions, and kept until the peer confirms them.
 *
 * <pre>  confirmed &lt;= sent &lt;= written,  and  sent &lt;= granted</pre>
 *
 * {@link LogWriter} adds the records. The loop reads the log without the lock, and hands ranges of it to paths. A failover moves {@link #sent} back.
 */
final class SendLog extends LogWriter {
    private record ConfirmWaiter(long position, CompletableFuture<Void> done) {}

    final SendAdmission admission;
    private final int id;
    private final StreamState stream;

    private final Signal connectionFlush;
    private final Counters counters;
    private final Counters frameCounters;
    private final Signal waitSignal;
    private final Streams streams;

    private volatile long granted;
    private volatile long confirmedMessages;
    private volatile boolean endWanted;

    // On the loop.
    private final Announcer announcer;
    private LogSegment head = anchor;
    private LogSegment cursor = anchor;
    private long sent;
    private long highestSent;

    /** Up to this position, {@link #sendWritten} may post the cursor's bytes without ACK_NOW or further checks. */
    private long shortcutUntil;

    private long walked;
    private long walkedMessages;
    private long ackAsked;
    private long ackWanted;
    private long askedAtGrant = -1;
    private int askedLength;

    /** Where the message that the last ASK announced would end. Writing another message first makes this stale. */
    private long askedEnd;

    /** Where the large message ends for which the last ASK wanted room, or 0. */
    private long askedLargeEnd;

    private int asks;
    private int recall;
    private boolean askDue;
    private boolean endSeen;
    private boolean peerLacksMemory;
    private boolean stalled;
    private final Deque<ConfirmWaiter> confirmWaiters = new ArrayDeque<>(0);
    private int pruneWaitersAt;
    private boolean ended;
    private @Nullable HawserException loss;

    SendLog(int id, StreamState stream, StreamContext context) {
        super(context);
        this.id = id;
        this.stream = stream;

        this.connectionFlush = context.flush();
        this.counters = context.counters();
        this.frameCounters = stream.frameCounters();
        this.streams = stream.streams;
        this.announcer = new Announcer(id, streams.rails);
        this.waitSignal = context.signal(this::reviewWaits);
        this.granted = Frames.floor(id, context.peerWindow());
        this.admission = new SendAdmission(this, context, Frames.holdsReplies(id));
        counters.include(this);
    }

    @Override
    SendAdmission admission() {
        return admission;
    }

    /** Like {@link #shut}, and tells the peer that the log ends here. */
    void finish(HawserException reason) {
        if (!isShut()) {
            shut(reason);
            endWanted = true;
            waitSignal.raise();
        }
    }

    long granted() {
        return granted;
    }

    long confirmedMessages() {
        return confirmedMessages;
    }

    /** On threads other than the loop, the result may be stale. */
    boolean hasUnsent() {
        return written() > sent;
    }

    /** On threads other than the loop, the result may be stale. */
    boolean peerLacksMemory() {
        return peerLacksMemory;
    }

    /**
     * Returns a buffer for a segment that will hold {@code length} bytes. It lies in shared memory only if the peer has room for them, or has at least half its window free. Bytes that waited there for an application would keep a whole slab in the budgets of both nodes.
     */
    Chunk takeBuffer(int capacity, int length) throws FabricException {
        return streams.takeBuffer(capacity, written() + Math.min(length, context.peerWindow() / 2) <= granted);
    }

    /** Has the loop run {@link #reviewWaits}, because what {@link SendAdmission} is waiting for has changed. */
    void callLoop() {
        waitSignal.raise();
    }

    // ---- Sending, on the loop

    int priority() {
        return stream.priority();
    }

    /**
     * Sends through a ring without waiting for the end of the turn, since a frame costs little there. It is called for a turn's first message, which the peer may be waiting for, and whenever a segment is full, so that the peer reads while this end writes.
     */
    @Override
    void sendAtOnce() {
        ShmPath ring = streams.ring();
        try {
            if (ring != null && !postShort(ring)) {
                for (int length; (length = sendable()) > 0 && sendOn(ring, length); ) {
                    // One frame for each segment.
                }
            }
        } catch (Throwable e) {
            context.owner().crash(e);
        }
    }

    /**
     * Sends what has been written. A few bytes go straight to the path if nothing else is waiting. Anything else goes through the connection's flush.
     */
    @Override
    void sendWritten() {
        PolledPath path = streams.shortcut();
        try {
            if (path instanceof ShmPath ring && (!hasUnsent() || postShort(ring))) {
                ring.flush();
            } else if (!(path instanceof RdmaPath queuePair && postShort(queuePair))) {
                connectionFlush.run();
            }
        } catch (Throwable e) {
            context.owner().crash(e);
        }
    }

    /** Sends all unsent bytes in one frame, and returns true, if they are few and need no further checks. */
    private boolean postShort(PolledPath path) {
        LogSegment segment = cursor;
        long position = sent;
        long end = written();
        int length = (int) (end - position);
        // segment.next is read after written. So if it is null, all bytes up to end lie in this segment.
        if (end > shortcutUntil || length <= 0 || segment.next != null || !path.takesShort(length)) {
            return false;
        }
        ReceiveLog reverseLog = stream.logOwingAck();
        frameCounters.addFrameSent(
                path.transport(), Frames.DATA_HEADER + (reverseLog == null ? 0 : Long.BYTES) + length);
        path.postShort(
                Frames.lead(Frames.DATA, reverseLog == null ? 0 : reverseLog.ackFlag(), id, 0),
                position,
                reverseLog == null ? 0 : reverseLog.acknowledge(),
                Objects.requireNonNull(segment.chunk),
                (int) (position - segment.start),
                length);
        sent = end;
        highestSent = end;
        assert positionsAreInOrder();
        return true;
    }

    /** Moves the cursor to the next unsent bytes, and returns how many could go in one frame: 0 or less if none. */
    int sendable() {
        assert loop.inLoop();
        long end = written();
        if (end <= sent) {
            return 0;
        }
        boolean blocked = end > granted;
        for (LogSegment next; (next = cursor.next) != null; cursor = next) {
            if (next.start > sent && cursor.chunk != null) {
                end = Math.min(end, next.start);
                break;
            }
            sent = Math.max(sent, next.start);
            shortcutUntil = 0;
        }
        if (cursor.chunk == null) {
            sent = Math.max(sent, end);
        }
        if (sent == cursor.start
                && end > sent
                && cursor.mayBeginLargeMessage()
                && announcer.consider(cursor) == Pinned.SOON) {
            return 0;
        } else if (announcer.covers(sent)) {
            return isLargeMessageGranted() ? (int) (end - sent) : 0;
        } else if (blocked) {
            end = cutAtGrant(end);
        }
        // The peer would have to copy a frame that overtakes a large message, which is cheap only if it is short.
        if (end - sent > Pool.SMALL && announcer.hasUnfilled(confirmed)) {
            return 0;
        }
        // Keep about one send-queue in flight at most, even within a large message, as other logs wait behind it.
        return sent - confirmed >= queueLimit ? 0 : (int) (end - sent);
    }

    /** Sends as many of the bytes that {@link #sendable} found as the path takes, and returns whether it took any. */
    boolean sendOn(Path path, int sendable) {
        if (announcer.covers(sent)) {
            return announce(path, sent + sendable);
        }
        LogSegment segment = cursor;
        Chunk chunk = Objects.requireNonNull(segment.chunk);
        if (segment.file != null && !(sent == highestSent && path.sendsSpans()) && !readFile()) {
            return false;
        }
        int most = sendable <= path.maxData() ? sendable : path.pieceLength();
        int length = path.room(chunk, most);
        if (length == 0) {
            return false;
        }
        long position = sent;
        long end = position + length;
        int flags = length == most ? 0 : Frames.CUT | (most > Pool.SMALL - Frames.ENVELOPE_ROOM ? Frames.CUT_LARGE : 0);
        // Ask for an acknowledgement after each quarter of the send queue. That keeps the queue draining, and needs few
        // GRANT frames.
        if (end - ackAsked >= queueLimit >> 2 || ackWanted > ackAsked || segment.urgent) {
            flags |= askForAck(end);
        }
        int offset = (int) (position - segment.start);
        // Only an in-place segment has a header outside its chunk. The first frame carries it, and later frames start 8
        // bytes earlier in the chunk than in the log.
        long header = offset == 0 ? segment.header : 0;
        offset -= segment.header != header ? Records.HEADER : 0;
        ReceiveLog reverseLog = stream.logOwingAck();
        flags |= reverseLog == null ? 0 : reverseLog.ackFlag();
        long ack = reverseLog == null ? 0 : reverseLog.acknowledge();
        // Count first, so that whoever hears of the arrival also sees the count.
        frameCounters.addFrameSent(
                path.transport(), Frames.DATA_HEADER + (reverseLog == null ? 0 : Long.BYTES) + length);
        highestSent = Math.max(highestSent, end);
        long lead = Frames.lead(Frames.DATA, flags, id, 0);
        if (path.sendsSpans() && (length > Frames.MAX_DATA || segment.file != null)) {
            long more = Math.min(written(), Math.min(granted, confirmed + queueLimit)) - end;
            path.sendSpan(lead, position, ack, header, chunk, segment.file, offset, length, (int) Math.max(0, more));
        } else {
            path.sendData(lead, position, ack, header, chunk, offset, length);
        }
        sent = end;
        assert positionsAreInOrder() && end <= granted;
        boolean plain = end == highestSent && segment.capacity > 0 && !segment.urgent && ackWanted <= ackAsked;
        shortcutUntil =
                plain ? Math.min(granted, Math.min(ackAsked + (queueLimit >> 2) - 1, confirmed + queueLimit)) : 0;
        return true;
    }

    /** Bytes that are sent again are read first, too. If their file was what killed a socket, it then kills no other. */
    private boolean readFile() {
        try {
            cursor.readFile();
            return true;
        } catch (FabricException e) {
            context.abort()
                    .accept(new HawserException.Closed(
                            "the connection to " + context.peer()
                                    + " was aborted, because a file that it was sending failed: " + e.getMessage(),
                            null));
            return false;
        }
    }

    /** A large message is announced only when the peer has room for all of it. */
    private boolean isLargeMessageGranted() {
        boolean fits = announcer.end() <= granted;
        if (!fits && (askedAtGrant != granted || askedLargeEnd != announcer.end()) && !askDue) {
            scheduleAsk();
        }
        counters.add(Counter.WINDOW_STALLS, fits || stalled ? 0 : 1);
        stalled = !fits;
        return fits;
    }

    private boolean announce(Path path, long end) {
        if (!announcer.announce(path, sent, end, priority())) {
            return false;
        }
        highestSent = Math.max(highestSent, end);
        sent = end;
        shortcutUntil = 0;
        if (!announcer.covers(end)) {
            // The peer acknowledges a large message unasked.
            ackAsked = end;
            if (askedLargeEnd != 0) {
                askedLargeEnd = 0;
                askedAtGrant = -1;
                waitSignal.raiseOnLoop();
            }
        }
        return true;
    }

    /** Sends a range for which the peer has posted a receive, and returns false if no one segment has it. */
    boolean fill(RdmaPath path, long position, int length) {
        LogSegment segment = head;
        for (LogSegment next; (next = segment.next) != null && next.start <= position; ) {
            segment = next;
        }
        LogSegment next = segment.next;
        long offset = position - segment.start - (segment.header != 0 ? Records.HEADER : 0);
        if (segment.chunk == null
                || segment.file != null
                || offset < 0
                || position + length > (next == null ? highestSent : Math.min(highestSent, next.start))
                || !path.sendPlaced(segment.chunk, (int) offset, length)) {
            return false;
        }
        frameCounters.addFrameSent(Transport.Kind.RDMA, length);
        announcer.onFilled(position, length);
        if (hasUnsent() && !announcer.hasUnfilled(confirmed)) {
            connectionFlush.raiseOnLoop();
        }
        return true;
    }

    /** Returns a number that grows while the peer takes data, even within one large message. */
    long progress() {
        return Math.max(confirmed, announcer.highestFilled());
    }

    /** Sends an ASK if one is due, and returns false if the path had no room for it. */
    boolean sendAsk(Path path) {
        if (!askDue) {
            return true;
        }
        long end = written();
        int whole = end == sent && !endWanted ? admission.wantedLength() : 0;
        int flags = endWanted ? Frames.END : whole > 0 && admission.wantsWhole() ? Frames.WHOLE : 0;
        long numbers = Integer.toUnsignedLong(recall) | (asks + 1L) << 32;
        // For END, read written again: it is final only after endWanted has been seen.
        long wanted = (flags == Frames.END ? written() : end) + whole;
        boolean large = announcer.isBefore(sent) && announcer.end() > granted;
        if (large) {
            flags = Frames.WHOLE;
            wanted = announcer.end();
        }
        if (!path.sendWords(Frames.lead(Frames.ASK, flags, id, Frames.ASK_LENGTH), sent, wanted, granted, numbers)) {
            return false;
        }
        asks++;
        askDue = false;
        askedLength = whole;
        askedEnd = wanted;
        askedLargeEnd = large ? wanted : 0;
        askedAtGrant = wanted > granted ? granted : -1;
        return true;
    }

    void onGrant(long received, long offered, int recallNumber, int refusedPass, int flags) throws Violation {
        long before = granted;
        if (recallNumber - recall > 0) {
            // A recall. Keep the room for what has been written or announced, and answer with an ASK that tells the
            // peer how much was kept.
            recall = recallNumber;
            shortcutUntil = 0;
            granted = Math.max(offered, Math.min(before, written() + admission.wantedLength()));
            scheduleAsk();
        } else if (recallNumber == recall && offered > before) {
            granted = offered;
        }
        boolean lacked = peerLacksMemory;
        peerLacksMemory = (flags & Frames.NO_MEMORY) != 0;
        endSeen |= (flags & Frames.END) != 0;
        // Wake waiting writers if the grant grew, or if the peer lacks memory, so that no larger grant will come. If
        // confirm returns true, it has woken them already.
        if (!confirm(received) && (granted > before || (peerLacksMemory && !lacked))) {
            admission.onRoom();
        }
        if (announcer.onGrant(refusedPass, (flags & Frames.NO_PLACING) != 0) && !ended) {
            rewind();
        } else if (stalled && granted > before) {
            stream.calls.onRequestsDelayed();
        }
        resume();
    }

    private void resume() {
        if (hasUnsent()) {
            connectionFlush.raiseOnLoop();
        } else if (admission.isWaiting()) {
            reviewWaits();
        }
    }

    /** Handles an acknowledgement that came in a DATA frame. */
    void onAck(long received) throws Violation {
        if (confirm(received)) {
            resume();
        }
    }

    /** Takes a position from the peer's CLOSE, which has only the low 32 bits of it. */
    void onReceipt(int received) throws Violation {
        var _ = confirm(confirmed + (received - (int) confirmed));
    }

    /** Prepares to send everything unconfirmed again, because a path has died or the peer has refused what was announced. */
    void rewind() {
        announcer.beginPass();
        if (highestSent > confirmed || isBusy() || recall != 0) {
            cursor = head;
            shortcutUntil = 0;
            sent = confirmed;
            ackAsked = confirmed;
            ackWanted = written();
            scheduleAsk();
        }
    }

    /** Has the peer confirm all that is written as soon as it arrives. */
    void requestAck() {
        long end = written();
        if (end > ackWanted && end > confirmed) {
            ackWanted = end;
            shortcutUntil = 0;
            if (sent >= end) {
                scheduleAsk();
            }
        }
    }

    /** Completes a future when the peer has confirmed all that is written. Also usable once the loop has stopped. */
    void whenConfirmed(CompletableFuture<Void> done) {
        if (ended || isConfirmed()) {
            Failures.settle(done, loss);
            return;
        }
        // A caller that polls with a timeout must not make the list grow.
        if (confirmWaiters.size() >= pruneWaitersAt) {
            confirmWaiters.removeIf(waiter -> waiter.done().isDone());
            pruneWaitersAt = 2 * confirmWaiters.size() + 1;
        }
        confirmWaiters.add(new ConfirmWaiter(written(), done));
        requestAck();
    }

    boolean isConfirmed() {
        return confirmed == written();
    }

    /** Returns whether the log is waiting for an acknowledgement, for room, or for the peer to see its end. */
    boolean isBusy() {
        return !isConfirmed() || admission.isWaiting() || (endWanted && !endSeen);
    }

    long unconfirmedMessages() {
        return messages() - confirmedMessages;
    }

    /** Returns whether everything written has been sent, and less than a send queue's worth is unconfirmed. */
    boolean isClear() {
        return !hasUnsent() && sent - confirmed < queueLimit;
    }

    /**
     * Accounts for a message that the caller writes to a socket itself, and of which the log keeps no copy. Returns the
     * first word of its frame. The frame's position is what {@link #written()} returned before this call. The log must
     * be {@linkplain #isClear clear}, and have no other writer.
     */
    long addUnretained(int size) throws HawserException {
        long end = skipRecord(size);
        sent = end;
        highestSent = end;
        frameCounters.addFrameSent(Transport.Kind.TCP, Frames.DATA_HEADER + Records.HEADER + size);
        int flags = end - ackAsked >= queueLimit >> 2 ? askForAck(end) : 0;
        return Frames.lead(Frames.DATA, flags, id, Frames.DATA_HEADER + Records.HEADER + size);
    }

    void tick(long nowNs) {
        if (isConfirmed() && hasTailToDrop()) {
            dropTail();
        }
        admission.tick(nowNs);
        // The peer keeps room for an announced message until it hears that this was never written.
        if (askedLength > 0 && admission.wantedLength() == 0 && written() < askedEnd) {
            scheduleAsk();
        }
    }

    /** Ends the log and drops what is unconfirmed. Returns whether everything had been confirmed. */
    boolean end(HawserException reason) {
        shut(reason);
        ended = true;
        loss = isConfirmed() ? null : reason;
        long position = lock();
        LogSegment last = restartFromAnchor(position);
        retireClaim();
        unlock(position);
        freeThrough(last, loss);
        admission.close();
        while (!confirmWaiters.isEmpty()) {
            Failures.settle(confirmWaiters.removeFirst().done(), loss);
        }
        return loss == null;
    }

    private boolean positionsAreInOrder() {
        return head.start <= confirmed && confirmed <= sent && sent <= highestSent && highestSent <= written();
    }

    /** Schedules an ASK if the peer needs one, and requests an acknowledgement if a writer is waiting for room. */
    private void reviewWaits() {
        int whole = admission.wantedLength();
        boolean needsGrant = whole > 0 && !hasUnsent() && written() + whole > granted;
        if (needsGrant
                ? whole != askedLength || written() + whole != askedEnd || askedAtGrant != granted
                : (endWanted && !endSeen) || (whole == 0 && askedLength > 0)) {
            scheduleAsk();
        }
        if (admission.isWaiting()) {
            requestAck();
            // The flush starts the connection's ticks, in which SendAdmission retries the wait or ends it.
            connectionFlush.raiseOnLoop();
        }
    }

    private void scheduleAsk() {
        askDue = true;
        stream.calls.onRequestsDelayed();
        stream.flowControlDue();
    }

    private long cutAtGrant(long end) {
        if (askedAtGrant != granted && !askDue) {
            scheduleAsk();
        }
        // Cut at a multiple of 8 from the segment's start, so that the frame never ends inside a record's header.
        long cut = end <= granted ? end : sent + ((granted - sent) & ~7);
        if (cut <= sent && !stalled) {
            counters.add(Counter.WINDOW_STALLS, 1);
        }
        stalled = cut <= sent;
        return cut;
    }

    private int askForAck(long end) {
        LogSegment next = cursor.next;
        boolean endsSegment = end == (next == null ? written() : next.start);
        if (end - ackAsked < queueLimit >> 2
                && (end < ackWanted || ackWanted <= ackAsked)
                && !(cursor.urgent && endsSegment)) {
            return 0;
        }
        ackAsked = end;
        return Frames.ACK_NOW;
    }

    /** Frees what the peer has confirmed up to {@code position}, and returns whether {@link #confirmed} advanced. */
    private boolean confirm(long position) throws Violation {
        if (Frames.checkPosition(position) > highestSent) {
            throw new Violation("it acknowledged " + (position - highestSent) + " bytes that were never sent");
        }
        if (position <= confirmed || ended) {
            return false;
        }
        confirmed = position;
        // An uncharged tail is kept until the next tick, so that the next call or reply needs no new buffer.
        if (isConfirmed() && !hasFreeTail()) {
            dropTail();
        }
        for (LogSegment next; (next = head.next) != null && next.start <= position; head = next) {
            if (cursor.equals(head)) {
                cursor = next;
                shortcutUntil = 0;
            }
            free(head);
        }
        // A failover resends from this position. If it were unaligned, a frame could end inside a record's header.
        if (((position - head.start) & 7) != 0 && position != highestSent && head.chunk != null) {
            throw new Violation("it acknowledged the position " + position + ", where no frame has ended");
        }
        sent = Math.max(sent, position);
        assert positionsAreInOrder();
        countConfirmed(position);
        admission.onConfirmed();
        while (!confirmWaiters.isEmpty() && confirmWaiters.getFirst().position() <= position) {
            Failures.settle(confirmWaiters.removeFirst().done(), null);
        }
        return true;
    }

    /** Counts the confirmed messages. Only the records of the head segment have to be walked. */
    private void countConfirmed(long position) {
        if (walked <= head.start) {
            walked = head.start;
            walkedMessages = head.messagesBefore;
        }
        while (head.capacity > 0 && walked < position) {
            long end = walked + Records.lengthOf(head.memory.get(Bytes.LONG, walked - head.start));
            if (end > position) {
                break;
            }
            walked = end;
            walkedMessages++;
        }
        confirmedMessages = Math.max(confirmedMessages, walkedMessages);
    }

    /** Frees every segment, unless a writer has added an unconfirmed record meanwhile or holds a claim. */
    private void dropTail() {
        long position = lock();
        LogSegment last = null;
        if (position == confirmed) {
            confirmedMessages = messages();
            forgetContention();
            last = isClaimed() ? null : restartFromAnchor(position);
        }
        unlock(position);
        if (last != null) {
            freeThrough(last, null);
        }
    }

    /** Like {@link #beginChain}, and keeps {@link #head} on the old chain. */
    private LogSegment restartFromAnchor(long position) {
        if (head.equals(anchor)) {
            head = Objects.requireNonNullElse(anchor.next, anchor);
        }
        return beginChain(position);
    }

    private void freeThrough(LogSegment last, @Nullable HawserException lost) {
        for (LogSegment segment = head; segment != null; ) {
            LogSegment next = segment.equals(last) ? null : segment.next;
            if (lost != null && segment.inPlace != null) {
                segment.inPlace.fail(lost);
            }
            free(segment);
            segment = next;
        }
        head = anchor;
        cursor = anchor;
        shortcutUntil = 0;
        sent = anchor.start;
    }

    private void free(LogSegment segment) {
        if (segment.chunk != null) {
            segment.next = null;
            admission.free(segment);
        }
    }
}
