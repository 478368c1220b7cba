package dev.hawser.internal.memory;

import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.text.Units;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The bound on the memory that a node's messages take, on the heap and off it. Thread-safe.
 *
 * <p>Memory comes from the budget while that has room. Beyond it there are three reserves, for what is certain to make
 * progress: a message whose reader is waiting, a reply, and a send for which the peer has room. Logs take a reserve in
 * turn, for whole messages. The reserve for sending is an overdraft on the budget itself. Sends on a loop use it too,
 * because they cannot wait, and in return handlers are paused until it has been paid back.
 *
 * <p>Other messages can use up the room that the peer had for a send. It then waits for the peer's application, which may
 * be paused in the same way. So its overdraft is {@linkplain Account#excuse excused}, and pauses no handlers.
 * The same holds for a buffer that has been acquired and not yet sent.
 */
public final class MemoryBudget {
    /** What memory is wanted for. Each stops at a share of the budget, to leave room for the more urgent ones. */
    public enum Use {
        /** Room that nobody has asked for yet. */
        AHEAD(4),
        /** Messages that a peer has ready. */
        RECEIVING(6),
        /** Messages that the peer may have no room for yet. */
        SENDING(7),
        /** A message that cannot wait, and that needs most of the budget by itself. */
        ALONE(8);

        private final int eighths;

        Use(int eighths) {
            this.eighths = eighths;
        }
    }

    /** What an account is for, which decides the reserve that it uses. */
    public enum Purpose {
        RECEIVING_MESSAGES,
        RECEIVING_REPLIES,
        SENDING_MESSAGES,
        SENDING_REPLIES,
        /** One message that cannot wait and is larger than the whole budget. It may wait for an application, so it must not pause handlers. */
        OVERSIZED
    }

    /** The owner of an account. Both methods are called by any thread under the budget's lock, so they only signal. */
    public interface Holder {
        /** Its turn at the reserve has come. */
        void onTurn();

        /** It has held a reserve without progress while others waited, and has to end. */
        void onStalled();
    }

    /** Who waits for one reserve, and who holds some of it. */
    private static final class Line {
        final SequencedSet<Account> waiting = new LinkedHashSet<>();
        final Set<Account> holders = new LinkedHashSet<>();
        long held;
        long movedNs;

        /** Until then an account that has left without its turn counts as waiting, because a try form will be back. */
        long expectedUntilNs = Long.MIN_VALUE;

        /** A holder that waits for more of its own reserve holds up only itself. */
        boolean keepsNobodyWaiting(long nowNs) {
            return nowNs >= expectedUntilNs
                    && (waiting.isEmpty() || (waiting.size() == 1 && holders.contains(waiting.getFirst())));
        }
    }

    /** An account that outlives its connection for as long as the application can still reach the messages. */
    private static final class Orphan extends WeakReference<Object> {
        final Account account;

        Orphan(Object messages, ReferenceQueue<Object> queue, Account account) {
            super(messages, queue);
            this.account = account;
        }
    }

    /** For this long after a refusal, a writer that does not wait is expected to try again. */
    public static final long RETRY_GAP_NS = 5_000_000_000L;

    private final Fabric clock;
    private final long limit;
    private final long sharedReserve;
    private final long overdraftLimit;
    private final Line receiving = new Line();
    private final Line replies = new Line();
    private final Line sending = new Line();
    private final Line oversized = new Line();
    private final Set<Orphan> orphans = new HashSet<>();
    private final ReferenceQueue<Object> unreachable = new ReferenceQueue<>();
    private long used;
    private long usedByReplies;

    /** The places in line of the loops' paused handlers. */
    private final Set<Account> handlerTurns = new LinkedHashSet<>();

    /** Whose message has taken the reserve for sending in its turn, and what that cost. */
    private volatile @Nullable Account turnTaker;

    private long turnBytes;

    /** The part of {@link #used} that is not held against handlers and replies. */
    private long excused;

    private volatile long overdrawnSinceNs = Long.MAX_VALUE;
    private int loops;
    private volatile boolean pausesHandlers;

    public MemoryBudget(Fabric clock, long limit, int largestMessage) {
        this.clock = clock;
        this.limit = limit;
        // One message of any size fits an empty reserve. Several share it only up to this, to suit a small heap.
        this.sharedReserve = Math.min(largestMessage, limit / 2);
        this.overdraftLimit = largestMessage;
    }

    /** Counts a loop that joins, or with -1 leaves. Each can be in a handler when the budget runs out. */
    public synchronized void countLoop(int change) {
        loops += change;
    }

    public Account open(Purpose purpose, @Nullable Holder holder) {
        return new Account(
                switch (purpose) {
                    case RECEIVING_MESSAGES -> receiving;
                    case RECEIVING_REPLIES -> replies;
                    case SENDING_MESSAGES, SENDING_REPLIES -> sending;
                    case OVERSIZED -> oversized;
                },
                purpose == Purpose.SENDING_REPLIES,
                holder);
    }

    /** Returns an account that takes no memory, and keeps the place in line of one loop's paused handlers. */
    public synchronized Account openForHandlers(Holder holder) {
        Account account = open(Purpose.SENDING_MESSAGES, holder);
        handlerTurns.add(account);
        return account;
    }

    public long limit() {
        return limit;
    }

    /** Returns the bytes that are taken, reserves included. */
    public synchronized long inUse() {
        return used + receiving.held + replies.held + oversized.held;
    }

    /** Returns whether a handler that ran now could find no memory for what it sends. */
    public boolean pausesHandlers() {
        return pausesHandlers;
    }

    /** Returns whether the reserve for sending has been in use without a break for so long. */
    public boolean isOverdrawnFor(long durationNs) {
        long sinceNs = overdrawnSinceNs;
        return sinceNs != Long.MAX_VALUE && clock.nanoTime() - sinceNs >= durationNs;
    }

    @Override
    public synchronized String toString() {
        int waiting = receiving.waiting.size() + replies.waiting.size() + sending.waiting.size();
        return Units.size(inUse()) + " of the memory-limit of " + Units.size(limit) + " in use"
                + (waiting == 0 ? "" : ", and " + waiting + " waiting for more");
    }

    private long room(long ceiling, long wanted) {
        if (used + wanted > ceiling) {
            for (Reference<?> gone; (gone = unreachable.poll()) != null; ) {
                ((Orphan) gone).account.close();
            }
        }
        return Math.max(0, ceiling - used);
    }

    @SuppressWarnings("ReferenceEquality")
    private boolean fits(Line line, long bytes) {
        return line == sending ? used <= limit : line.held == 0 || line.held + bytes <= sharedReserve;
    }

    /** A buffer's room for headers is not held against a largest message. */
    private long overdraftCeiling() {
        return limit + (overdraftLimit + Pool.SMALL) * loops;
    }

    private void changed() {
        assert Thread.holdsLock(this) && used >= 0 && receiving.held >= 0 && replies.held >= 0 && oversized.held >= 0;
        if (used <= limit && overdrawnSinceNs != Long.MAX_VALUE) {
            sending.holders.clear();
            turnTaker = null;
            excused = 0;
            overdrawnSinceNs = Long.MAX_VALUE;
        }
        // Handlers also make way for a sender whose turn it is, or they could take each turn first.
        pausesHandlers = used - excused > limit
                || (excused == 0 && !sending.waiting.isEmpty() && sending.waiting.getFirst().wanted > 0);
        if (handlersPassLine()) {
            handlerTurns.forEach(MemoryBudget::call);
        }
        callNext(receiving);
        callNext(replies);
        callNext(sending);
    }

    private void callNext(Line line) {
        Account first = line.waiting.isEmpty() ? null : line.waiting.getFirst();
        if (first != null && fits(line, first.wanted)) {
            call(first);
        }
    }

    private static void call(Account account) {
        if (account.waiting && !account.called && account.holder != null) {
            account.called = true;
            account.holder.onTurn();
        }
    }

    private boolean handlersPassLine() {
        return excused > 0 && !pausesHandlers;
    }

    /** One log's part of the budget. Once it is closed it counts nothing, and refuses nothing. */
    public final class Account {
        private final Line line;
        private @Nullable Holder holder;
        private final boolean sendsReplies;
        private @Nullable Orphan orphan;
        private long fromBudget;
        private volatile long fromReserve;
        private volatile boolean waiting;
        private volatile long progressNs;
        private long wanted;
        private boolean called;
        private boolean closed;

        private Account(Line line, boolean sendsReplies, @Nullable Holder holder) {
            this.sendsReplies = sendsReplies;
            this.line = line;
            this.holder = holder;
        }

        public MemoryBudget budget() {
            return MemoryBudget.this;
        }

        public boolean isWaiting() {
            return waiting;
        }

        public boolean holdsReserve() {
            return fromReserve > 0;
        }

        /** Notes that its messages have moved, or that it is not its own fault that they have not. */
        public void progressed(long nowNs) {
            progressNs = nowNs;
        }

        /** Takes as much as there is room for, up to {@code most}, or nothing if that is less than {@code least}. */
        public long take(long least, long most, Use use) {
            synchronized (MemoryBudget.this) {
                long bytes = closed ? most : Math.min(most, room(limit / 8 * use.eighths, most));
                if (bytes < least) {
                    return 0;
                }
                charge(bytes);
                return bytes;
            }
        }

        /**
         * Takes memory from the reserve, if it is this account's turn. If not, and {@code wait} is set, the account
         * stays in line until it succeeds or {@linkplain #leaveLine leaves}, and its holder is told when to ask again.
         */
        @SuppressWarnings("ReferenceEquality")
        public boolean takeInTurn(long bytes, boolean wait) {
            synchronized (MemoryBudget.this) {
                if (closed) {
                    return true;
                }
                // A reply does not wait for an overdraft of messages, which may be waiting for an application.
                long ceiling = sendsReplies && used - usedByReplies > limit ? overdraftCeiling() + excused : limit;
                boolean hasRoom = line == sending && bytes <= room(ceiling, bytes);
                if (!hasRoom && !isTurn(bytes, wait)) {
                    return false;
                }
                dequeue();
                if (line == sending) {
                    charge(bytes);
                    if (used > limit && !sendsReplies) {
                        turnTaker = this;
                        turnBytes = bytes;
                    }
                } else {
                    fromReserve += bytes;
                    line.held += bytes;
                    hold();
                }
                changed();
                return true;
            }
        }

        /**
         * For a holder of a reserve for receiving: takes more at once, as long as all that is held there stays within
         * {@code largest}. In line it would wait for itself.
         */
        public boolean topUp(long bytes, long largest) {
            synchronized (MemoryBudget.this) {
                boolean allowed = fromReserve > 0 && line.held + bytes <= largest;
                if (allowed) {
                    fromReserve += bytes;
                    line.held += bytes;
                }
                return allowed;
            }
        }

        /** Like {@link #takeInTurn} for no memory, except that the turn lasts until {@link #leaveLine}. */
        public boolean awaitTurn() {
            synchronized (MemoryBudget.this) {
                return (handlersPassLine() && handlerTurns.contains(this)) || isTurn(0, true);
            }
        }

        /** Says whether its message waits for an application, at either end. It matters only if it took the reserve for sending in turn. */
        public void excuse(boolean waitsForApplication) {
            if (equals(turnTaker)) {
                synchronized (MemoryBudget.this) {
                    if (equals(turnTaker)) {
                        excused = waitsForApplication ? Math.min(turnBytes, fromBudget) : 0;
                        changed();
                    }
                }
            }
        }

        /** Takes memory for a send that cannot wait. Fails only if the reserve is used up as well. */
        public boolean overdraw(long bytes) {
            synchronized (MemoryBudget.this) {
                boolean allowed =
                        closed || used - excused <= limit || bytes <= room(overdraftCeiling() + excused, bytes);
                if (allowed) {
                    charge(bytes);
                }
                return allowed;
            }
        }

        /** Takes memory for a message that has been promised its place. */
        public void force(long bytes) {
            synchronized (MemoryBudget.this) {
                charge(bytes);
            }
        }

        public void leaveLine() {
            if (waiting) {
                synchronized (MemoryBudget.this) {
                    dequeue();
                    changed();
                }
            }
        }

        /** Gives memory back, to the reserve first. What is left there moves to the budget if that has room again. */
        public void give(long bytes) {
            synchronized (MemoryBudget.this) {
                if (closed) {
                    return;
                }
                long toReserve = Math.min(bytes, fromReserve);
                charge(toReserve - bytes);
                long moved = Math.min(fromReserve - toReserve, room(limit / 8 * Use.RECEIVING.eighths, 0));
                charge(moved);
                if (toReserve + moved > 0) {
                    fromReserve -= toReserve + moved;
                    line.held -= toReserve + moved;
                    if (fromReserve == 0) {
                        line.holders.remove(this);
                    }
                }
                changed();
            }
        }

        /** For an account in line: if that has stood still for so long, ends the other holders that have too. */
        public void endStalledHolders(long nowNs, long timeoutNs) {
            synchronized (MemoryBudget.this) {
                if (!waiting || nowNs - line.movedNs < timeoutNs) {
                    return;
                }
                for (Account other : List.copyOf(line.holders)) {
                    if (!other.equals(this) && nowNs - other.progressNs >= timeoutNs) {
                        if (other.holder != null) {
                            other.holder.onStalled();
                        } else {
                            other.close();
                        }
                    }
                }
            }
        }

        /** Its connection has ended. It stays open until it is closed, or {@code messages} has been collected. */
        public void outliveHolder(Object messages) {
            synchronized (MemoryBudget.this) {
                holder = null;
                leaveLine();
                if (!closed && orphan == null) {
                    orphan = new Orphan(messages, unreachable, this);
                    orphans.add(orphan);
                }
            }
        }

        public void close() {
            synchronized (MemoryBudget.this) {
                if (!closed) {
                    closed = true;
                    holder = null;
                    dequeue();
                    orphans.remove(orphan);
                    handlerTurns.remove(this);
                    excuse(false);
                    line.holders.remove(this);
                    line.held -= fromReserve;
                    used -= fromBudget;
                    usedByReplies -= sendsReplies ? fromBudget : 0;
                    fromReserve = 0;
                    changed();
                }
            }
        }

        private boolean isTurn(long bytes, boolean wait) {
            if ((line.waiting.isEmpty() || line.waiting.getFirst().equals(this)) && fits(line, bytes)) {
                return true;
            }
            if (wait) {
                if (!waiting && line.keepsNobodyWaiting(clock.nanoTime())) {
                    line.movedNs = clock.nanoTime();
                }
                line.waiting.add(this);
                waiting = true;
                called = false;
                wanted = bytes;
                changed();
            }
            return false;
        }

        private void dequeue() {
            if (waiting) {
                if (called) {
                    line.movedNs = clock.nanoTime();
                } else if (!line.holders.contains(this)) {
                    line.expectedUntilNs = clock.nanoTime() + RETRY_GAP_NS;
                }
                line.waiting.remove(this);
                waiting = false;
                called = false;
            }
        }

        private void charge(long bytes) {
            if (!closed) {
                fromBudget += bytes;
                used += bytes;
                usedByReplies += sendsReplies ? bytes : 0;
                if (bytes > 0 && used > limit) {
                    pausesHandlers |= used - excused > limit;
                    overdrawnSinceNs = Math.min(overdrawnSinceNs, clock.nanoTime());
                    hold();
                }
            }
        }

        private void hold() {
            if (line.holders.add(this)) {
                progressNs = clock.nanoTime();
            }
        }
    }
}
