package dev.hawser.interop.easyrdma;

import dev.hawser.interop.easyrdma.EasyRdmaException.Reason;
import dev.hawser.spi.verbs.Text;
import dev.hawser.spi.verbs.Waits;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Tracks the state of each of a session's slots as it passes between the application's threads and the loop. "Held"
 * means that the application has the slot. Thread-safe.
 *
 * <pre>
 *  sending     idle, held, waiting for a credit, ready, posted, idle
 *  receiving   ready, posted, filled, held, ready
 * </pre>
 *
 * A slot for a slice of the caller's memory is held only while it is being queued. On completion it goes straight back
 * to idle, and never to filled.
 */
final class Buffers {
    /** The limit on unused credits. It is more than the number of receives that any device can post. */
    static final int MAX_CREDITS = 65_536;

    /** Polls for the value that a thread waits for, and returns null while there is none. */
    interface Wanted<T> {
        @Nullable
        T poll() throws EasyRdmaException;
    }

    private final boolean sending;
    private final Runnable changed;
    private final Deque<Slot> idle = new ArrayDeque<>();
    private final Deque<Slot> waiting = new ArrayDeque<>();
    private final Deque<Slot> ready = new ArrayDeque<>();
    private final Deque<Slot> posted = new ArrayDeque<>();
    private final Deque<Slot> filled = new ArrayDeque<>();
    private final Deque<Integer> credits = new ArrayDeque<>();
    private final Set<Thread> waitingThreads = new HashSet<>();
    private int held;
    private boolean configured;
    private boolean own;
    private boolean inputOver;
    private boolean oversized;
    private int dropped;
    private @Nullable EasyRdmaException refusal;

    /** {@code changed} is run to tell the loop that it has work to do. */
    Buffers(Direction direction, Runnable changed) {
        this.sending = direction == Direction.SEND;
        this.changed = changed;
    }

    /** Polls {@code wanted} until it returns a value or the timeout passes. Between polls the thread parks or spins. */
    <T> T await(String operation, Duration timeout, boolean spin, Wanted<T> wanted)
            throws EasyRdmaException, InterruptedException {
        long timeoutNs = Waits.nanos(timeout);
        long startNs = System.nanoTime();
        try {
            for (long leftNs = timeoutNs; ; leftNs = timeoutNs - (System.nanoTime() - startNs)) {
                T found = pollOrEnlist(operation, wanted);
                if (found != null) {
                    return found;
                }
                if (leftNs <= 0) {
                    throw new EasyRdmaException(Reason.TIMEOUT, operation + " timed out after " + Text.time(timeoutNs));
                }
                Waits.refuseOnLoop(operation);
                if (Thread.interrupted()) {
                    throw new InterruptedException(operation + " was interrupted");
                }
                if (spin) {
                    Thread.onSpinWait();
                } else {
                    LockSupport.parkNanos(this, leftNs);
                }
            }
        } finally {
            synchronized (this) {
                waitingThreads.remove(Thread.currentThread());
            }
        }
    }

    /**
     * Takes an idle slot, or returns null. This and the next three methods are polled by {@link #await}.
     *
     * @param ownBuffer whether the caller expects a session with its own buffers, rather than the caller's memory
     */
    synchronized @Nullable Slot takeIdle(boolean ownBuffer) throws EasyRdmaException {
        checkConfigured(ownBuffer);
        checkOpen();
        return hold(idle.poll());
    }

    synchronized @Nullable Slot takeFilled() throws EasyRdmaException {
        checkConfigured(true);
        if (filled.isEmpty() && inputOver) {
            checkOpen();
        }
        return hold(filled.poll());
    }

    synchronized @Nullable Integer nextCredit() throws EasyRdmaException {
        checkOpen();
        return credits.peek();
    }

    synchronized @Nullable Boolean flushed() throws EasyRdmaException {
        if (dropped > 0) {
            checkOpen();
        }
        return queued() == 0 ? true : null;
    }

    /** Queues a held slot, whose fields must have been set. If this throws, the caller still holds the slot. */
    synchronized void queue(Slot slot) throws EasyRdmaException {
        checkOpen();
        changed.run();
        if (sending && !credits.isEmpty() && !fits(slot, credits.getFirst())) {
            checkOpen();
        }
        held--;
        (sending && credits.poll() == null ? waiting : ready).add(slot);
    }

    /**
     * Takes back a held slot. If it is one of a receiver's own buffers, it is posted again while the session is open.
     */
    synchronized void release(Slot slot) {
        held--;
        slot.length = slot.chunk().capacity();
        (own && !sending && refusal == null ? ready : idle).add(slot);
        wake();
        changed.run();
    }

    synchronized int queued() {
        return waiting.size() + ready.size() + posted.size();
    }

    synchronized int held() {
        return held;
    }

    synchronized void checkOpen() throws EasyRdmaException {
        if (refusal != null) {
            throw refusal;
        }
    }

    synchronized @Nullable EasyRdmaException refusal() {
        return refusal;
    }

    /**
     * Refuses further regions, with the first reason that was given. A waiting receiver fails at once only if this end
     * cancelled the session. Otherwise it waits for {@link #end}, since messages may still complete.
     */
    synchronized void shut(EasyRdmaException reason) {
        refusal = Objects.requireNonNullElse(refusal, reason);
        inputOver |= reason.reason() == Reason.CANCELLED;
        wake();
    }

    /** Discards the received messages, because their buffers are about to be freed. Call it after {@link #shut}. */
    synchronized void dropFilled() {
        inputOver = true;
        filled.clear();
    }

    /** Installs the session's slots. This and the methods below, up to {@link #end}, run on the loop. */
    synchronized void configure(List<Slot> slots, boolean ownBuffers) {
        configured = true;
        own = ownBuffers;
        (own && !sending ? ready : idle).addAll(slots);
        changed.run();
    }

    /** Records a credit for a receive buffer of this size. Returns false if too many credits are unused. */
    synchronized boolean grant(int bytes) {
        if (waiting.isEmpty()) {
            credits.add(bytes);
            wake();
        } else if (!oversized && fits(waiting.getFirst(), bytes)) {
            ready.add(waiting.removeFirst());
        }
        return credits.size() <= MAX_CREDITS;
    }

    /** Returns the next slot to post, which from now on counts as posted. */
    synchronized @Nullable Slot takeReady() {
        Slot next = ready.poll();
        if (next != null) {
            posted.add(next);
        }
        return next;
    }

    synchronized boolean hasWorkForTheDevice() {
        return !ready.isEmpty() || !posted.isEmpty();
    }

    synchronized int oldestPostedLength() {
        return posted.getFirst().length;
    }

    /** Retires the oldest posted slot, which has been sent or filled. Returns the completion to call. */
    synchronized Completion complete(int bytes) {
        Slot done = posted.removeFirst();
        done.length = bytes;
        (own && !sending ? filled : idle).add(done);
        wake();
        return done.takeCompletion();
    }

    /**
     * Drops the queued slots, and returns their completions in order. Call it after {@link #shut}, once the device no
     * longer accesses the buffers.
     */
    synchronized List<Completion> end() {
        List<Completion> unfinished = new ArrayList<>();
        for (Deque<Slot> slots : List.of(posted, ready, waiting)) {
            slots.forEach(slot -> unfinished.add(slot.takeCompletion()));
            slots.clear();
        }
        dropped = sending ? unfinished.size() : 0;
        inputOver = true;
        wake();
        return unfinished;
    }

    /** Returns how many queued messages were not sent. */
    synchronized int dropped() {
        return dropped;
    }

    private synchronized <T> @Nullable T pollOrEnlist(String operation, Wanted<T> wanted) throws EasyRdmaException {
        waitingThreads.add(Thread.currentThread());
        try {
            return wanted.poll();
        } catch (EasyRdmaException e) {
            throw Errors.during(operation, e);
        }
    }

    private void wake() {
        waitingThreads.forEach(LockSupport::unpark);
    }

    private @Nullable Slot hold(@Nullable Slot slot) {
        held += slot == null ? 0 : 1;
        return slot;
    }

    /** Returns whether a message fits its credit. If not, the session ends, since credits can only be used in order. */
    private boolean fits(Slot slot, int credit) {
        if (slot.length > credit) {
            oversized = true;
            shut(new EasyRdmaException(
                    Reason.TOO_LARGE,
                    "a message of " + slot.length + " bytes is larger than the receiver's buffer of " + credit));
        }
        return !oversized;
    }

    private void checkConfigured(boolean ownBuffer) throws EasyRdmaException {
        if (!configured) {
            checkOpen();
            throw new EasyRdmaException(Reason.NOT_CONFIGURED, "the session has no buffers: configure it first");
        }
        if (own != ownBuffer) {
            throw new IllegalStateException(
                    own
                            ? "this session has buffers of its own"
                            : "this session uses the caller's memory: queue slices of it");
        }
    }
}
