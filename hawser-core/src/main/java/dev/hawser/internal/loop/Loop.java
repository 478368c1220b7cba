package dev.hawser.internal.loop;

import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.fabric.Poller;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * An event loop: runs one thread's share of a node, a turn at a time. Only the thread that drives it may call it,
 * unless a method says otherwise.
 */
public final class Loop {
    /** Something that is polled, like a completion queue, and has to be armed before the loop may sleep. */
    public interface Source {
        /** Does a bounded amount of work, and returns how much. */
        int poll();

        /** Asks for a wake-up through the poller. Returns true if it must be polled once more before sleeping. */
        boolean arm();
    }

    /** A running message handler, whose deliveries can be paused while a queue that it sends to is full. */
    public interface PausableHandler {
        void hold();

        /** Called when a message that the handler sent has brought the node to its memory limit. */
        void onOverdraft();

        /**
         * Returns whether {@link #onOverdraft} was called since the handler was last allowed to run, or the handler
         * cannot be paused at the memory limit.
         */
        boolean hasOverdrawn();

        /** Undoes one {@link #hold}. Any thread may call it. */
        void letGo();
    }

    /** The loop's node. It is called on the loop with the failures that no single owner can deal with. */
    public interface Supervisor {
        /**
         * The loop can no longer wait for input. It goes on running tasks and timers, so that everything can be closed.
         */
        void loopDied(Throwable cause);

        /** Called shortly after an {@link OutOfMemoryError}, to resume any close that the error interrupted. */
        void resumeAfterShortage();
    }

    private static final ThreadLocal<@Nullable Loop> CURRENT = new ThreadLocal<>();
    private static final int TASKS_PER_TURN = 256;
    private static final int TIMERS_PER_TURN = 256;

    /** While RDMA or shared memory keeps the loop busy and the sockets are quiet, the poller's system call is made only this often. */
    private static final long QUIET_POLLER_NS = 250_000;

    /**
     * A spinning loop reads the clock only once in this many steps, as long as they take less than {@link #QUICK_NS}
     * together. Each turn is a step, and so is each piece of work in it.
     */
    private static final int STEPS_PER_CLOCK = 48;

    private static final long QUICK_NS = 200_000;

    private static final long SOCKETS_HOT_NS = 2_000_000;

    /** A poller that fails this often in a row will never work again, as when something has closed its descriptor. */
    private static final int POLL_ATTEMPTS = 100;

    private static final long DEAD_POLLER_PARK_NS = 1_000_000;
    /** A loop that has not read the clock for this long, without sleeping, was held up. */
    private static final long HELD_UP_NS = 5_000_000;

    private static final long RECOVERY_DELAY_NS = 100_000_000;

    private final Fabric fabric;
    private final Poller poller;
    private final DeadlineHeap<Timer> timers = new DeadlineHeap<>();
    private final Signals signals = new Signals(this);
    private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
    private final AtomicBoolean asleep = new AtomicBoolean();
    private final Runnable awake = this::awake;
    private final ErrorLog errors = new ErrorLog();
    private final Timer recovery = new Timer(this, this::recover);
    private @Nullable Supervisor supervisor;
    private @Nullable Source source;
    private @Nullable Source rings;

    /**
     * The handler that is running, or that ran last. It is kept after the handler returns, so that most frames need not
     * store it again and pay for the garbage collector's write barrier.
     */
    private @Nullable PausableHandler throttle;

    private boolean inHandler;

    /**
     * The driving thread. Not volatile: {@link #inLoop} is still right, since a thread can find itself here only if it
     * wrote the field itself.
     */
    private @Nullable Thread thread;

    /** The next link in the list of loops that one thread has entered. The list begins at the {@link #current} loop. */
    private @Nullable Loop previouslyEntered;

    private volatile boolean stopped;
    /**
     * Set whenever a task, another thread's signal or a timer may be due, so that a turn with none of them checks only
     * this flag.
     */
    private volatile boolean mayHavePending;

    private long nowNs;
    private boolean timeIsStale;
    private boolean resting;
    private boolean sleeping;
    private int stepsUntilClock;
    private long clockedNs;
    private long turns;
    private long wokeInTurn = -1;
    private long heldUpUntilTurn = -1;
    private int pollFailures;
    private long nextPollNs;
    private long socketsHotUntilNs;

    public Loop(Fabric fabric, Poller poller) {
        this.fabric = fabric;
        this.poller = poller;
        this.nowNs = fabric.nanoTime();
    }

    /** Returns the loop that the calling thread is running, of any node. */
    public static @Nullable Loop current() {
        return CURRENT.get();
    }

    /** Any thread may ask. */
    public boolean inLoop() {
        return thread == Thread.currentThread();
    }

    public Fabric fabric() {
        return fabric;
    }

    public Poller poller() {
        return poller;
    }

    public ErrorLog errors() {
        return errors;
    }

    /** Returns a clock reading taken during this turn. */
    public long nowNs() {
        return timeIsStale ? tick() : nowNs;
    }

    /** Returns whether something has just blocked this loop, so that input which has yet to be read may outdate what is at hand. */
    public boolean wasHeldUp() {
        return turns <= heldUpUntilTurn;
    }

    /**
     * Returns whether this turn began with a sleep, and has no timer or task to run. The poller has then just reported
     * every armed source that has work.
     */
    public boolean wokeForInput() {
        return turns == wokeInTurn && !mayHavePending;
    }

    /** For a poller's handler: returns whether the loop had gone to sleep before this poll. */
    public boolean isWaking() {
        return turns + 1 == wokeInTurn;
    }

    /** Returns the last clock reading, which may be several short turns old. */
    public long lastReadNs() {
        return nowNs;
    }

    public void setSupervisor(Supervisor supervisor) {
        this.supervisor = supervisor;
    }

    /** Returns whether its poller has failed for good. */
    public boolean isDead() {
        return pollFailures >= POLL_ATTEMPTS;
    }

    /** Reports an error that an action threw and nothing else handled. This method never throws. */
    public void uncaught(Throwable error) {
        try {
            if (error instanceof OutOfMemoryError) {
                recovery.noLaterThan(nowNs + RECOVERY_DELAY_NS);
            }
            errors.report("an action on the loop failed", error);
        } catch (Throwable _) {
            // Reporting can fail too: even a string constant needs heap when it is first used.
        }
    }

    /** Sets what polls the RDMA devices. */
    public void setSource(@Nullable Source source) {
        this.source = source;
    }

    /** Sets what polls the rings in shared memory, or null while all of them are armed. */
    public void setRings(@Nullable Source rings) {
        this.rings = rings;
    }

    public @Nullable PausableHandler throttle() {
        return inHandler ? throttle : null;
    }

    @SuppressWarnings("ReferenceEquality")
    public void beginHandler(PausableHandler handler) {
        if (throttle != handler) {
            throttle = handler;
        }
        inHandler = true;
    }

    public void endHandler() {
        inHandler = false;
    }

    /** Notes that a socket carries data, so that the poller is polled on every turn for a while. */
    public void socketsBusy() {
        socketsHotUntilNs = nowNs + SOCKETS_HOT_NS;
        stepsUntilClock = 0;
    }

    /** Runs a task on the loop, later and in order, from any thread. Returns false if the loop has stopped. */
    public boolean execute(Runnable task) {
        tasks.add(task);
        if (stopped && tasks.remove(task)) {
            return false;
        }
        wake();
        return true;
    }

    /** Ends the loop after this turn. Tasks that were accepted still run. */
    public void stop() {
        stopped = true;
    }

    /** Any thread may ask. */
    public boolean isStopped() {
        return stopped;
    }

    /**
     * Runs one turn on the calling thread without waiting, for a driver that does its own waiting.
     *
     * @return when the next turn is due, unless the poller becomes ready or is woken before that
     */
    public long step() {
        if (stopped) {
            return Long.MAX_VALUE;
        }
        enter();
        try {
            sleeping = true;
            wokeInTurn = turns + 1;
            pollHandles(0);
            return work() == 0 && readyToSleep() ? timers.firstDeadlineNs() : nowNs;
        } finally {
            leave();
        }
    }

    /** Makes the calling thread this loop's driving thread. */
    public void enter() {
        thread = Thread.currentThread();
        enterAgain();
    }

    /** For a thread that has entered several loops: makes this the {@link #current} one. */
    @SuppressWarnings("ReferenceEquality")
    public void enterAgain() {
        if (CURRENT.get() != this) {
            unlink();
            previouslyEntered = CURRENT.get();
            CURRENT.set(this);
        }
    }

    /** Undoes {@link #enter}. The thread remains the driver of any other loop that it has entered. */
    public void leave() {
        unlink();
        thread = null;
    }

    /** Takes this loop out of the list of loops that the calling thread has entered. */
    @SuppressWarnings("ReferenceEquality")
    private void unlink() {
        Loop later = CURRENT.get();
        if (later == this) {
            CURRENT.set(previouslyEntered);
        }
        for (; later != null; later = later.previouslyEntered) {
            if (later.previouslyEntered == this) {
                later.previouslyEntered = previouslyEntered;
            }
        }
        previouslyEntered = null;
    }

    /**
     * Sets whether the driving thread has returned to the application. Any amount of time may pass there, so
     * {@link #nowNs} then reads the clock on every call.
     */
    public void setResting(boolean value) {
        resting = value;
    }

    /** Runs one turn, which begins by sleeping until there is work, for at most that long. Returns the work done. */
    public int turn(long longestSleepNs) {
        int handled = 0;
        if (longestSleepNs > 0 && readyToSleep()) {
            sleeping = true;
            wokeInTurn = turns + 1;
            long sinceNs = tick();
            handled = pollHandles(Math.clamp(timers.firstDeadlineNs() - sinceNs, 0, longestSleepNs));
        } else if (stepsUntilClock <= 0) {
            handled = readClockAndPoll();
        }
        int done = handled + work();
        stepsUntilClock -= 1 + done;
        timeIsStale = true;
        return done;
    }

    /** Reads the clock, and polls the poller if a poll is due. */
    private int readClockAndPoll() {
        boolean pollsAlways = !hasSource() || nowNs < socketsHotUntilNs;
        if (pollsAlways || tick() >= nextPollNs) {
            stepsUntilClock = 0;
            return pollHandles(0);
        }
        stepsUntilClock = nowNs - clockedNs < QUICK_NS ? STEPS_PER_CLOCK : 0;
        clockedNs = nowNs;
        return 0;
    }

    /** Reads the clock, for a driver that does work of its own between turns. */
    public long tick() {
        timeIsStale = resting;
        long beforeNs = nowNs;
        nowNs = fabric.nanoTime();
        if (nowNs - beforeNs > HELD_UP_NS) {
            heldUpUntilTurn = turns + 1;
        }
        if (timers.firstDeadlineNs() <= nowNs) {
            mayHavePending = true;
        }
        return nowNs;
    }

    /**
     * Runs the signals raised on the loop now, without waiting for the end of a turn. This sends the waiting messages.
     * Call it between turns.
     */
    public void flush() {
        signals.runLocal();
    }

    /**
     * Returns the driving thread, or null if the loop is asleep. Any thread may ask, and may get an answer that is a
     * little old.
     */
    @Nullable
    Thread busyThread() {
        return asleep.get() ? null : thread;
    }

    long turns() {
        return turns;
    }

    /** Runs an action that should not throw. If it does, the rest of the turn goes on. */
    private void run(Runnable action) {
        try {
            action.run();
        } catch (Throwable e) {
            uncaught(e);
        }
    }

    boolean hasSource() {
        return source != null || rings != null;
    }

    DeadlineHeap<Timer> timers() {
        return timers;
    }

    Signals signals() {
        return signals;
    }

    void wake() {
        mayHavePending = true;
        if (asleep.get() && asleep.compareAndSet(true, false)) {
            poller.wakeUp();
        }
    }

    private boolean readyToSleep() {
        if (stopped || hasWork()) {
            return false;
        }
        // A notification is one-shot, and covers only what completes after arming: so poll, arm, and poll again.
        try {
            if ((source != null && source.arm() && pollSources() > 0) || (rings != null && rings.arm())) {
                return false;
            }
        } catch (Throwable e) {
            uncaught(e);
            return false;
        }
        // Producers publish their work and then read this flag; the loop sets the flag and then checks for work. So
        // either the producer sees the flag and wakes the loop, or the loop sees the work.
        asleep.set(true);
        return !hasWork();
    }

    private boolean hasWork() {
        return signals.pending() || !tasks.isEmpty();
    }

    private void awake() {
        asleep.lazySet(false);
        long heldUp = heldUpUntilTurn;
        nextPollNs = tick() + QUIET_POLLER_NS;
        heldUpUntilTurn = sleeping ? heldUp : heldUpUntilTurn;
        sleeping = false;
    }

    private int pollHandles(long timeoutNs) {
        // Drop the cached handler and signal, which could keep a closed connection's messages on the heap.
        throttle = null;
        signals.forgetLast();
        // The poll that follows arming may have finished the node's close.
        if (stopped) {
            return 0;
        }
        if (isDead()) {
            LockSupport.parkNanos(Math.min(timeoutNs, DEAD_POLLER_PARK_NS));
            awake();
            return 0;
        }
        try {
            int handled = poller.poll(timeoutNs, awake);
            pollFailures = 0;
            return handled;
        } catch (Throwable e) {
            awake();
            uncaught(e);
            if (!(e instanceof OutOfMemoryError) && ++pollFailures == POLL_ATTEMPTS) {
                run(() -> Objects.requireNonNull(supervisor).loopDied(e));
            }
            return 1;
        }
    }

    private void recover() {
        Objects.requireNonNull(supervisor).resumeAfterShortage();
    }

    /** Each source has a call site of its own, so that the JIT compiler can inline both. */
    private int pollSources() {
        try {
            return (rings == null ? 0 : rings.poll()) + (source == null ? 0 : source.poll());
        } catch (Throwable e) {
            uncaught(e);
            return 1;
        }
    }

    /** Input comes before timers, so that a process that was paused hears its peers before it gives up on them. */
    private int work() {
        turns++;
        int done = pollSources();
        if (mayHavePending) {
            done += runPending();
        }
        done += signals.runLocal();
        if (stopped) {
            runTasks(Integer.MAX_VALUE);
        }
        return done;
    }

    private int runPending() {
        // Cleared first, so that whatever is handed over meanwhile sets it again.
        mayHavePending = false;
        int done = runTasks(TASKS_PER_TURN) + signals.runRemote() + runTimers();
        if (!tasks.isEmpty() || timers.firstDeadlineNs() <= nowNs) {
            mayHavePending = true;
        }
        return done;
    }

    private int runTimers() {
        int fired = 0;
        for (Timer due; fired < TIMERS_PER_TURN && (due = timers.firstDueBy(nowNs)) != null; fired++) {
            timers.remove(due);
            run(due.action);
        }
        return fired;
    }

    private int runTasks(int limit) {
        int done = 0;
        for (Runnable task; done < limit && (task = tasks.poll()) != null; done++) {
            run(task);
        }
        return done;
    }
}
