package dev.hawser.internal.loop;

import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.fabric.Poller;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Runs one share of the engine, a turn at a time. Only the driving thread may call it, unless a method says more. */
public final class Loop {
    /** Something that is polled, like a completion queue, and has to be armed before the loop may sleep. */
    public interface Source {
        /** Does a bounded amount of work, and returns how much. */
        int poll();

        /** Asks for a wake-up through the poller. Returns true if it must be polled once more before sleeping. */
        boolean arm();
    }

    /** A running message handler, which can be given no further work while something that it feeds is full. */
    public interface PausableHandler {
        void hold();

        /** Something that it has sent has brought its node to the memory limit. */
        void onOverdraft();

        /** Returns whether that has happened since it was last allowed to run. */
        boolean hasOverdrawn();

        /** Undoes one {@link #hold}. Any thread may call it. */
        void letGo();
    }

    /** The loop's node, which is told on the loop of what no single owner can deal with. */
    public interface Supervisor {
        /** The loop can no longer wait for input. It goes on running tasks and timers, so that everything can be closed. */
        void loopDied(Throwable cause);

        /** The heap ran out a moment ago, perhaps in the middle of a close: carry on with whatever was cut short. */
        void resumeAfterShortage();
    }

    private static final ThreadLocal<@Nullable Loop> CURRENT = new ThreadLocal<>();
    private static final int TASKS_PER_TURN = 256;
    private static final int TIMERS_PER_TURN = 256;

    /** While RDMA keeps the loop busy and the sockets are quiet, the poller's system call is made only this often. */
    private static final long QUIET_POLLER_NS = 250_000;

    /** A spinning loop reads the clock after this many turns and pieces of work, as long as they take less than {@link #QUICK_NS}. */
    private static final int STEPS_PER_CLOCK = 48;

    private static final long QUICK_NS = 200_000;

    private static final long SOCKETS_HOT_NS = 2_000_000;

    /** A poller that fails this often in a row will never work again, as when something has closed its descriptor. */
    private static final int POLL_ATTEMPTS = 100;

    private static final long BLIND_TURN_NS = 1_000_000;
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

    /** The handler that runs, or ran last. Keeping it spares most frames the collector's write barrier. */
    private @Nullable PausableHandler throttle;

    private boolean inHandler;

    /** Read by any thread without a fence: a thread sees itself here only if it wrote that itself. */
    private @Nullable Thread thread;

    /** The loops that one thread has entered form a chain, which begins at the {@link #current} one. */
    private @Nullable Loop enteredBefore;

    private volatile boolean stopped;
    /** Set whenever a task, another thread's signal or a timer may be due, so that a turn with none reads only this. */
    private volatile boolean attention;

    private long nowNs;
    private boolean timeIsOld;
    private boolean resting;
    private int stepsUntilClock;
    private long clockedNs;
    private long turns;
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

    /** Returns a time in this turn. */
    public long nowNs() {
        return timeIsOld ? tick() : nowNs;
    }

    /** Returns the time when it was last read, which may be some quick turns ago. */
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

    /** Reports what an action threw that nothing else has dealt with. It never throws. */
    public void uncaught(Throwable error) {
        try {
            if (error instanceof OutOfMemoryError) {
                recovery.noLaterThan(nowNs + RECOVERY_DELAY_NS);
            }
            errors.report("an action on the loop failed", error);
        } catch (Throwable _) {
            // Even a string constant takes heap when it is first used.
        }
    }

    public void setSource(@Nullable Source source) {
        this.source = source;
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

    /** Notes that a socket carries data, so that the poller is asked on every turn for a while. */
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
            pollHandles(0);
            return work() == 0 && readyToSleep() ? timers.firstDeadlineNs() : nowNs;
        } finally {
            leave();
        }
    }

    /** Makes the calling thread this loop's. */
    public void enter() {
        thread = Thread.currentThread();
        enterAgain();
    }

    /** For a thread that has entered several loops: makes this the {@link #current} one. */
    @SuppressWarnings("ReferenceEquality")
    public void enterAgain() {
        if (CURRENT.get() != this) {
            unlink();
            enteredBefore = CURRENT.get();
            CURRENT.set(this);
        }
    }

    /** The thread stays that of any other loop that it has entered. */
    public void leave() {
        unlink();
        thread = null;
    }

    /** Takes this loop out of the calling thread's chain. */
    @SuppressWarnings("ReferenceEquality")
    private void unlink() {
        Loop later = CURRENT.get();
        if (later == this) {
            CURRENT.set(enteredBefore);
        }
        for (; later != null; later = later.enteredBefore) {
            if (later.enteredBefore == this) {
                later.enteredBefore = enteredBefore;
            }
        }
        enteredBefore = null;
    }

    /** Says whether the driver has gone back to the application, where any amount of time may pass. */
    public void setResting(boolean value) {
        resting = value;
    }

    /** Runs one turn, which begins by sleeping until there is work, for at most that long. Returns the work done. */
    public int turn(long longestSleepNs) {
        int handled = 0;
        if (longestSleepNs > 0 && readyToSleep()) {
            handled = pollHandles(Math.clamp(timers.firstDeadlineNs() - nowNs, 0, longestSleepNs));
        } else if (stepsUntilClock <= 0) {
            handled = lookAround();
        }
        int done = handled + work();
        stepsUntilClock -= 1 + done;
        timeIsOld = true;
        return done;
    }

    /** Reads the clock, and asks the poller if that is due. */
    private int lookAround() {
        boolean pollsAlways = source == null || nowNs < socketsHotUntilNs;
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
        timeIsOld = resting;
        nowNs = fabric.nanoTime();
        if (timers.firstDeadlineNs() <= nowNs) {
            attention = true;
        }
        return nowNs;
    }

    /** Between turns: does at once what would be done at the end of one, which sends what is waiting. */
    public void flush() {
        signals.runLocal();
    }

    /** Returns the driving thread, unless that is asleep. Any thread may ask, and may get an answer that is a little old. */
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
        return source != null;
    }

    DeadlineHeap<Timer> timers() {
        return timers;
    }

    Signals signals() {
        return signals;
    }

    void wake() {
        attention = true;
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
            if (source != null && source.arm() && pollSource() > 0) {
                return false;
            }
        } catch (Throwable e) {
            uncaught(e);
            return false;
        }
        // Producers publish and then read this flag; the loop sets it and then looks. One of the two sees the other.
        asleep.set(true);
        return !hasWork();
    }

    private boolean hasWork() {
        return signals.pending() || !tasks.isEmpty();
    }

    private void awake() {
        asleep.lazySet(false);
        nextPollNs = tick() + QUIET_POLLER_NS;
    }

    private int pollHandles(long timeoutNs) {
        // Neither may keep a closed connection's messages on the heap.
        throttle = null;
        signals.forgetLast();
        // The poll that follows arming may have finished the node's close.
        if (stopped) {
            return 0;
        }
        if (isDead()) {
            LockSupport.parkNanos(Math.min(timeoutNs, BLIND_TURN_NS));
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

    private int pollSource() {
        try {
            return source == null ? 0 : source.poll();
        } catch (Throwable e) {
            uncaught(e);
            return 1;
        }
    }

    /** Input comes before timers, so that a process that was paused hears its peers before it gives up on them. */
    private int work() {
        turns++;
        int done = pollSource();
        if (attention) {
            done += attend();
        }
        done += signals.runLocal();
        if (stopped) {
            runTasks(Integer.MAX_VALUE);
        }
        return done;
    }

    private int attend() {
        // Cleared first, so that whatever is handed over meanwhile sets it again.
        attention = false;
        int done = runTasks(TASKS_PER_TURN) + signals.runRemote() + runTimers();
        if (!tasks.isEmpty() || timers.firstDeadlineNs() <= nowNs) {
            attention = true;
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
