package dev.hawser.internal.stream;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.WritableHandler;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.loop.WaitQueue;
import dev.hawser.internal.memory.MemoryBudget;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.text.Units;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Records;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether a {@link SendLog} may grow, finds the memory for it, and tracks the writers that have to
 * wait. Thread-safe.
 *
 * <p>There are two limits: the stream's {@code send-queue}, and the node's memory budget. At the budget's limit, a
 * writer first asks the peer to grant room for its whole message, and only then takes the reserve for sending. So that
 * reserve is held only while the bytes travel, and its release does not depend on an application.
 */
final class SendAdmission implements MemoryBudget.Holder {
    /** What happens to a write for which there is no room. */
    enum Mode {
        /** The write is refused, and the writable handler runs when it is worth trying again. */
        TRY,
        /** The write is refused, and its thread is woken later. Only for the first thread in the {@link WaitQueue}. */
        WAIT,
        /** The write is refused, and no request for room or wake-up is registered. */
        IF_ROOM,
        /** The write may exceed the send queue. At the node's limit it throws, unless it gets the reserve at once. */
        QUEUE,

        /**
         * A loop cannot wait, so the write goes through, and the handler that made it is paused instead. The write
         * throws if it may not overdraw the budget.
         */
        LOOP,
        /** The write may exceed the send queue, and is refused as for {@link #IF_ROOM} at the node's limit. */
        PAST_QUEUE,
        /** The write was admitted when its buffer was acquired, and cannot be refused now. */
        PROMISED
    }

    /**
     * A paused handler. It resumes when less than a send queue's worth before {@code position} is unconfirmed, which is
     * when a blocking send of its message would have returned.
     */
    private record Paused(Loop.PausableHandler handler, long position) {}

    /**
     * How long a refused non-blocking writer keeps its place in line for the reserve. Also how long the budget must
     * have been overdrawn before a waiting writer starts {@link #yielding}.
     */
    private static final long RESERVE_TURN_NS = 250_000_000;

    /** A value of {@link LogSegment#charge}, which says that the segment is paid for by {@link #oversized}. */
    private static final int OVERSIZED = Integer.MAX_VALUE;

    private final SendLog log;
    private final StreamContext context;
    private final MemoryBudget.Account account;
    private final boolean replies;
    private final int queueLimit;
    private final WaitQueue waiters = new WaitQueue();
    private final Queue<Paused> paused = new ConcurrentLinkedQueue<>();
    private final AtomicBoolean freeSegmentTaken = new AtomicBoolean();
    private final AtomicReference<MemoryBudget.@Nullable Account> oversized = new AtomicReference<>();
    private final Signal writable;
    private volatile @Nullable WritableHandler writableHandler;
    private volatile boolean tryRefused;

    /** The length of the record that waits for memory or for the peer's grant, or 0 if none does. */
    private volatile int wantedLength;

    /** Whether that record waits for memory and needs room for all of it, rather than just for a larger grant. */
    private volatile boolean wantsWhole;

    private volatile long refusedAtNs;

    /**
     * Set when the reserve for sending has been in use for too long. The message that holds the reserve may need the
     * very room that the peer keeps for this log's announced message. So this log gives that room up, and announces its
     * message again when its turn at the reserve has come.
     */
    private volatile boolean yielding;

    private boolean stallCounted;
    private long progressAtTick;

    SendAdmission(SendLog log, StreamContext context, boolean replies) {
        this.log = log;
        this.context = context;
        this.replies = replies;
        this.account = context.budget()
                .open(replies ? MemoryBudget.Purpose.SENDING_REPLIES : MemoryBudget.Purpose.SENDING_MESSAGES, this);
        this.queueLimit = context.options().get(Option.SEND_QUEUE);
        this.writable = context.signal(this::runWritableHandler);
    }

    /**
     * Returns an unlinked segment with room for a record, or null if {@code mode} finds no room. The caller must link
     * the segment or {@linkplain #free free} it.
     */
    @Nullable
    LogSegment takeSegment(int length, Mode mode) throws HawserException {
        if (!passesQueue(mode)) {
            return null;
        }
        int capacity = Pool.capacityFor(length + Frames.ENVELOPE_ROOM);
        int charge;
        // If earlier records are still unsent, take a large segment, so that many records can share a frame.
        if (capacity < Pool.LARGE
                && log.hasUnsent()
                && account.take(Pool.LARGE, Pool.LARGE, MemoryBudget.Use.AHEAD) > 0) {
            capacity = Pool.LARGE;
            charge = capacity;
        } else if (capacity == Pool.SMALL && freeSegmentTaken.compareAndSet(false, true)) {
            charge = 0;
        } else if (capacity > context.budget().limit() / 2 && failsAtLimit(mode) && takeOversized(capacity)) {
            charge = OVERSIZED;
        } else if (pay(length, capacity, mode)) {
            charge = capacity;
        } else {
            return null;
        }
        stopWaiting(mode);
        try {
            LogSegment segment = LogSegment.in(log.takeBuffer(capacity, capacity > Pool.LARGE ? length : capacity));
            segment.charge = charge;
            segment.urgent = capacity > Pool.LARGE || context.budget().pausesHandlers();
            return segment;
        } catch (FabricException e) {
            refund(charge);
            throw context.outOfMemory(e);
        } catch (Throwable e) {
            refund(charge);
            throw e;
        }
    }

    /** Like {@link #takeSegment}, for a record that needs no buffer, but {@code charge} bytes of the budget. */
    boolean admit(int length, long charge, Mode mode) throws HawserException {
        boolean admitted = passesQueue(mode) && pay(length, charge, mode);
        if (admitted) {
            stopWaiting(mode);
        }
        return admitted;
    }

    /**
     * For a writer that sends only what the peer has room for: returns how many of {@code bytes} fit the grant
     * as one record. If fewer than {@code least} do, or the send queue is full, returns 0 and refuses the write
     * as in {@link Mode#TRY}.
     */
    int withinGrant(long bytes, int least) throws HawserException {
        if (!passesQueue(Mode.TRY)) {
            return 0;
        }
        long room = (log.granted() - log.written() - Records.HEADER) & ~7;
        if (room < least) {
            refuse(Records.length((int) Math.min(bytes, queueLimit)), false, Mode.TRY);
            return 0;
        }
        if (!wantsWhole) {
            stopWaiting(Mode.TRY);
        }
        return Math.clamp(room, 0, (int) Math.min(bytes, Integer.MAX_VALUE));
    }

    void free(LogSegment segment) {
        int charge = segment.charge;
        segment.dropFile();
        Objects.requireNonNull(segment.chunk).release();
        refund(charge);
    }

    /** Returns whether a blocking writer may try before it joins the line. */
    boolean mayBarge() {
        return !waiters.hasWaiters();
    }

    /** Joins the line of blocking writers, and returns when it is first. {@link #leave} must follow. */
    void enter(String operation, long deadlineNs, long timeoutNs) throws HawserException, InterruptedException {
        if (!waiters.enter(deadlineNs)) {
            throw timedOut(operation, timeoutNs);
        }
    }

    /** Waits until another attempt is worthwhile. Only for the first writer in line, after it has been refused. */
    void awaitRoom(String operation, long deadlineNs, long timeoutNs) throws HawserException, InterruptedException {
        if (!waiters.awaitSignal(deadlineNs)) {
            throw timedOut(operation, timeoutNs);
        }
    }

    void leave() {
        if (wantedLength > 0) {
            withdraw();
        }
        waiters.leave();
    }

    void onWritable(@Nullable WritableHandler handler, boolean runSoon) {
        writableHandler = handler;
        if (runSoon) {
            writable.raise();
        }
    }

    /** Returns the length of the record for which the peer should make room, or 0. */
    int wantedLength() {
        // A reply is never announced. The peer would hold its reserve for this reply, while the reply that this one is
        // waiting behind may need that reserve.
        return yielding || replies ? 0 : wantedLength;
    }

    boolean wantsWhole() {
        return wantsWhole;
    }

    boolean isWaiting() {
        return wantedLength > 0;
    }

    /** Describes why this log cannot send, or returns an empty string. Any thread may call it. */
    String stall() {
        long beyond = log.written() + wantedLength - log.granted();
        if (wantedLength > 0 && wantsWhole && (replies || yielding || beyond <= 0)) {
            return "this node has " + context.budget();
        } else if (beyond <= 0) {
            return "";
        }
        return context.peer() + (log.peerLacksMemory() ? " is at its memory-limit" : " is alive, but not reading");
    }

    @Override
    public void onReserveTurn() {
        onRoom();
    }

    @Override
    public void onStalled() {
        context.abortStalled("its peer took none of what was queued for it", log::shut);
    }

    /** Has the writers that were refused try again, if the send queue has room. Any thread may call it. */
    void onRoom() {
        if (hasRoom()) {
            waiters.signal();
            if (tryRefused) {
                tryRefused = false;
                writable.raise();
            }
        }
    }

    void onConfirmed() {
        resumeHandlers();
        onRoom();
    }

    void onShut() {
        waiters.signal();
        resumeHandlers();
        if (wantedLength > 0) {
            withdraw();
        }
    }

    /** The budget sends no notice when it has room again, so writers that wait for memory retry once a tick. */
    void tick(long nowNs) {
        if (log.progress() != progressAtTick) {
            progressAtTick = log.progress();
            account.progressed(nowNs);
        }
        // The log waits for an application if it is written beyond its grant, or if everything is confirmed. In the
        // second case, any memory that it still holds is an acquired buffer that has not been sent.
        account.excuse(log.written() > log.granted() || log.isConfirmed());
        if (wantedLength == 0) {
            stallCounted = false;
            // All writers share wantedLength. A thread that cleared it may have erased the request of a writer that was
            // refused at the same moment, so wake any such writer.
            if (waiters.hasWaiters() || tryRefused) {
                onRoom();
            }
            return;
        }
        if (wantsWhole && !stallCounted) {
            stallCounted = true;
            context.counters().add(Counter.MEMORY_STALLS, 1);
            context.loop()
                    .errors()
                    .warn("memory", "sending to " + context.peer() + " waits: this node has " + context.budget());
        }
        account.endStalledHolders(nowNs, context.peerTimeoutNs());
        if (!hasRoom()) {
            account.leaveLine();
        } else if (wantsWhole && !replies && !yielding && context.budget().isOverdrawnFor(RESERVE_TURN_NS)) {
            yielding = true;
            log.callLoop();
        }
        if (waiters.hasWaiters() || tryRefused) {
            onRoom();
        } else if (nowNs - refusedAtNs >= MemoryBudget.RETRY_GAP_NS) {
            withdraw();
        } else if (nowNs - refusedAtNs >= RESERVE_TURN_NS) {
            account.leaveLine();
        }
    }

    void close() {
        writableHandler = null;
        account.close();
        closeOversized();
    }

    /** Pauses the handler that this thread is running, if any, while the send queue is full. */
    void pauseHandlerIfFull() {
        if (!hasRoom()) {
            pauseCallingHandler();
        }
    }

    boolean hasRoom() {
        return log.written() - log.confirmed() < queueLimit;
    }

    private boolean passesQueue(Mode mode) throws HawserException {
        log.checkOpen();
        if (hasRoom()) {
            return true;
        }
        switch (mode) {
            case TRY -> {
                tryRefused = true;
                // The loop may have made room before it could see the flag.
                return hasRoom();
            }
            case WAIT, IF_ROOM -> {
                return false;
            }
            case LOOP -> pauseCallingHandler();
            case QUEUE, PAST_QUEUE, PROMISED -> {}
        }
        return true;
    }

    private boolean pay(int length, long charge, Mode mode) throws HawserException {
        if (account.take(charge, charge, MemoryBudget.Use.SENDING) > 0) {
            return true;
        }
        // A peer always takes replies.
        boolean peerHasRoom = replies || log.written() + length <= log.granted();
        switch (mode) {
            case IF_ROOM, PAST_QUEUE -> {
                return false;
            }
            case TRY, WAIT -> {
                // Record the refusal first, so that a grant or a turn that comes meanwhile wakes this writer.
                refuse(length, true, mode);
                if (replies || log.written() + length <= log.granted()) {
                    return account.takeInTurn(charge, mode == Mode.WAIT || writableHandler != null);
                }
                if (!yielding || account.awaitTurn()) {
                    yielding = false;
                    account.leaveLine();
                }
                return false;
            }
            case QUEUE -> {
                if (!(peerHasRoom && account.takeInTurn(charge, false))) {
                    throw atLimit("call");
                }
            }
            case LOOP -> {
                Loop.PausableHandler handler = callingHandler();
                // The handler was started while the node had memory, so its send must succeed even if another thread
                // has overdrawn the budget since.
                if (handler != null && !handler.hasOverdrawn()) {
                    account.force(charge);
                } else if ((failsAtLimit(mode) && !peerHasRoom) || !account.overdraw(charge)) {
                    throw atLimit("send");
                }
                if (handler != null && context.budget().pausesHandlers()) {
                    handler.onOverdraft();
                }
            }
            case PROMISED -> account.force(charge);
        }
        return true;
    }

    /**
     * Returns whether the writer can neither wait nor be paused. Such a writer may overdraw the budget only for what
     * the peer has room for. An overdraft pauses handlers, so two nodes whose overdrafts each waited for the other's
     * handlers would deadlock.
     */
    private boolean failsAtLimit(Mode mode) {
        return mode == Mode.QUEUE || (mode == Mode.LOOP && !replies && callingHandler() == null);
    }

    /**
     * Charges a segment of more than half the budget to a separate account, and returns whether that succeeded. The
     * share for sending seldom has that much free, but a message must not fail for its size alone.
     */
    private boolean takeOversized(int capacity) {
        MemoryBudget.Account own = context.budget().open(MemoryBudget.Purpose.OVERSIZED, null);
        boolean taken = own.take(capacity, capacity, MemoryBudget.Use.ALONE) > 0
                || (capacity > context.budget().unshared() && own.takeInTurn(capacity, false));
        if (taken && oversized.compareAndSet(null, own)) {
            return true;
        }
        own.close();
        return false;
    }

    private void closeOversized() {
        MemoryBudget.Account own = oversized.getAndSet(null);
        if (own != null) {
            own.close();
        }
    }

    private void refund(int charge) {
        if (charge == 0) {
            freeSegmentTaken.set(false);
        } else if (charge == OVERSIZED) {
            closeOversized();
        } else {
            account.give(charge);
        }
    }

    private void refuse(int length, boolean whole, Mode mode) {
        refusedAtNs = context.loop().fabric().nanoTime();
        wantsWhole = whole;
        wantedLength = length;
        if (mode == Mode.TRY) {
            tryRefused = true;
        }
        log.callLoop();
    }

    /** Clears the request for room after a write was admitted. A blocking writer's request is left to that writer. */
    private void stopWaiting(Mode mode) {
        if (wantedLength > 0 && (mode == Mode.WAIT || (mode == Mode.TRY && !waiters.hasWaiters()))) {
            wantedLength = 0;
            yielding = false;
            account.leaveLine();
        }
    }

    private void withdraw() {
        wantedLength = 0;
        yielding = false;
        account.leaveLine();
        log.callLoop();
        if (tryRefused) {
            onRoom();
        }
    }

    private static Loop.@Nullable PausableHandler callingHandler() {
        Loop caller = Loop.current();
        return caller == null ? null : caller.throttle();
    }

    private void pauseCallingHandler() {
        Loop.PausableHandler handler = callingHandler();
        if (handler != null) {
            handler.hold();
            paused.add(new Paused(handler, log.written()));
            resumeHandlers();
        }
    }

    private void resumeHandlers() {
        for (Paused first; (first = paused.peek()) != null; ) {
            if (first.position() - log.confirmed() >= queueLimit && !log.isShut()) {
                return;
            }
            if (paused.remove(first)) {
                first.handler().letGo();
            }
        }
    }

    private HawserException atLimit(String operation) {
        return new HawserException.Limit(
                operation + " to " + context.peer() + " failed, since it cannot wait and this node has "
                        + context.budget() + "; use the try forms and onWritable, or raise that option",
                null);
    }

    private HawserException timedOut(String operation, long timeoutNs) {
        String stall = stall();
        return new HawserException.Timeout(
                operation + " failed: there was no room in the send queue within " + Units.time(timeoutNs) + "; "
                        + (stall.isEmpty() ? "what was sent to " + context.peer() + " is still on its way" : stall),
                null);
    }

    private void runWritableHandler() {
        WritableHandler handler = writableHandler;
        if (handler != null && !log.isShut()) {
            try {
                handler.onWritable();
            } catch (Throwable e) {
                log.shut(context.handlerFailed(e));
            }
        }
    }
}
