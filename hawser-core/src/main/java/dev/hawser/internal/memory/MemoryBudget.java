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
 * <p>Memory comes from the budget while that has room. Beyond the limit there are three reserves, each for messages
 * that are certain to make progress: a message whose reader is waiting, a reply that is arriving, and a send for which
 * the peer has granted room. Logs wait in line for a reserve, and take it for whole messages.
 *
 * <p>The reserve for sending is an overdraft: it lets {@code used} exceed the limit. Sends made on a loop overdraw the
 * budget too, because they cannot wait. In return, message handlers are paused until the overdraft has been paid back.
 *
 * <p>Other messages can use up the room that the peer had granted for a send. That send then waits for the peer's
 * application, whose handlers may be paused in the same way. To avoid a deadlock, its overdraft is
 * {@linkplain Account#excuse excused}, which means that it pauses no handlers. The same holds for a send buffer that
 * has been acquired and not yet sent.
 */
public final class MemoryBudget {
    /**
     * What memory is wanted for. Each use may fill the budget only up to its number of eighths, which leaves room for
     * the more urgent uses.
     */
    public enum Use {
        /** Room that nobody has asked for yet: a grant ahead of the peer, or a larger send segment than needed. */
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
        /**
         * One message that cannot wait, and that needs more than half of the budget. If it exceeds the whole budget, it
         * is counted apart from the overdraft, because it may wait for an application and so must not pause handlers.
         */
        OVERSIZED
    }

    /**
     * The owner of an account. Any thread may call these methods, with the budget's lock held, so they must do no more
     * than schedule work.
     */
    public interface Holder {
        /** The account's turn at the reserve has come, so the holder should ask again. */
        void onReserveTurn();

        /** The account has held a reserve without progress while others waited, so its connection must end. */
        void onStalled();
    }

    /** One reserve: the accounts that wait in line for it, and those that hold some of it. */
    private static final class Line {
        final SequencedSet<Account> waiting = new LinkedHashSet<>();
        final Set<Account> holders = new LinkedHashSet<>();
        long held;

        /** When an account last left the line after getting its turn, or else when the waiting began. */
        long advancedNs;

        /**
         * Until this time, an account that left the line before its turn still counts as waiting, because a
         * non-blocking writer is expected to try again.
         */
        long expectedUntilNs = Long.MIN_VALUE;

        /** A holder that waits for more of the same reserve delays only itself, so it does not count. */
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
    private long shared;

    /** For each loop, the account that waits in line on behalf of the loop's paused handlers. */
    private final Set<Account> handlerTurns = new LinkedHashSet<>();

    /** The account whose message took the reserve for sending in its turn. {@link #turnBytes} is what it took. */
    private volatile @Nullable Account turnTaker;

    private long turnBytes;

    /** The part of {@link #used} that neither pauses handlers nor counts towards the ceiling on the overdraft. */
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

    /**
     * Counts a loop that starts (1) or ends (-1). Each loop may be running a handler when the budget runs out, so each
     * is allowed an overdraft.
     */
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

    /**
     * Takes memory for a slab that is shared with a peer, and returns false if there is no room. Such slabs only save copies, and a peer decides how long its own stay. So together they get at most a quarter of the budget.
     */
    public synchronized boolean takeShared(long bytes) {
        boolean fits = shared + bytes <= limit / 4 && bytes <= room(limit / 8 * Use.RECEIVING.eighths, bytes);
        if (fits) {
            shared += bytes;
            used += bytes;
        }
        return fits;
    }

    public synchronized void giveShared(long bytes) {
        shared -= bytes;
        used -= bytes;
        changed();
    }

    /** Returns what shared slabs leave of the limit. */
    public synchronized long unshared() {
        return limit - shared;
    }

    public long limit() {
        return limit;
    }

    /** Returns the bytes that are taken, reserves included. */
    public synchronized long inUse() {
        return used + receiving.held + replies.held + oversized.held;
    }

    /** Returns whether handlers must pause, because there may be no memory for what they would send. */
    public boolean pausesHandlers() {
        return pausesHandlers;
    }

    /** Returns whether the reserve for sending has been in use without a break for at least {@code durationNs}. */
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

    /** Returns the bytes free below {@code ceiling}. If they are too few, first closes the collected orphans. */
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

    /** Allows each loop to overdraw by one largest message, plus the room that its buffer has for headers. */
    private long overdraftCeiling() {
        return limit + (overdraftLimit + Pool.SMALL) * loops;
    }

    /** After any change: decides whether handlers must pause, and notifies the accounts whose turn has come. */
    private void changed() {
        assert Thread.holdsLock(this) && used >= 0 && receiving.held >= 0 && replies.held >= 0 && oversized.held >= 0;
        if (used <= limit && overdrawnSinceNs != Long.MAX_VALUE) {
            sending.holders.clear();
            turnTaker = null;
            excused = 0;
            overdrawnSinceNs = Long.MAX_VALUE;
        }
        // Handlers also pause while a sender is first in line. Otherwise they could overdraw the budget ahead of that
        // sender every time.
        pausesHandlers = used - excused > limit
                || (excused == 0 && !sending.waiting.isEmpty() && sending.waiting.getFirst().wanted > 0);
        if (handlersBypassLine()) {
            handlerTurns.forEach(MemoryBudget::notifyTurn);
        }
        notifyFirstInLine(receiving);
        notifyFirstInLine(replies);
        notifyFirstInLine(sending);
    }

    private void notifyFirstInLine(Line line) {
        Account first = line.waiting.isEmpty() ? null : line.waiting.getFirst();
        if (first != null && fits(line, first.wanted)) {
            notifyTurn(first);
        }
    }

    private static void notifyTurn(Account account) {
        if (account.waiting && !account.notified && account.holder != null) {
            account.notified = true;
            account.holder.onReserveTurn();
        }
    }

    /** An excused overdraft blocks the line for as long as an application likes, so handlers do not wait in it. */
    private boolean handlersBypassLine() {
        return excused > 0 && !pausesHandlers;
    }

    /** One log's part of the budget. A closed account counts nothing, and allows every request for memory. */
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
        private boolean notified;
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

        /** Keeps the account from counting as stalled: its messages have moved, or the node itself delays them. */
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
         * Takes more of a reserve for receiving, out of turn, if this account already holds some of it and the total
         * held by all accounts stays within {@code largest}. If the account joined the line, it would wait for itself.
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

        /** Like {@link #takeInTurn}, but takes no memory, and keeps its place in line until {@link #leaveLine}. */
        public boolean awaitTurn() {
            synchronized (MemoryBudget.this) {
                return (handlersBypassLine() && handlerTurns.contains(this)) || isTurn(0, true);
            }
        }

        /**
         * Sets whether this account's message is waiting for an application, at either end. While it is, its overdraft
         * pauses no handlers. Has no effect unless this account took the reserve for sending in its turn.
         */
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

        /** Takes memory whatever the limit, for a send that must not be refused. */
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

        /**
         * Gives memory back, to the reserve first. Whatever the account still holds of the reserve is then charged to
         * the budget instead, as far as the budget has room.
         */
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

        /**
         * If this account is waiting in a line that has not advanced for {@code timeoutNs}, ends the other holders of
         * the reserve that have made no progress for as long.
         */
        public void endStalledHolders(long nowNs, long timeoutNs) {
            synchronized (MemoryBudget.this) {
                if (!waiting || nowNs - line.advancedNs < timeoutNs) {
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

        /**
         * Detaches the account from its connection, which has ended. The account stays open until it is closed, or
         * until {@code messages} has been garbage-collected.
         */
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
                    line.advancedNs = clock.nanoTime();
                }
                line.waiting.add(this);
                waiting = true;
                notified = false;
                wanted = bytes;
                changed();
            }
            return false;
        }

        private void dequeue() {
            if (waiting) {
                if (notified) {
                    line.advancedNs = clock.nanoTime();
                } else if (!line.holders.contains(this)) {
                    line.expectedUntilNs = clock.nanoTime() + RETRY_GAP_NS;
                }
                line.waiting.remove(this);
                waiting = false;
                notified = false;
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
