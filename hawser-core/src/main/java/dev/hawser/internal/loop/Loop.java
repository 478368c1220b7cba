package dev.hawser.internal.loop;

import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Poller;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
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
    public interface Throttle {
        void hold();

        /** Undoes one {@link #hold}. Any thread may call it. */
        void letGo();
    }

    private static final ThreadLocal<@Nullable Loop> CURRENT = new ThreadLocal<>();
    private static final int TASKS_PER_TURN = 256;

    /** While RDMA keeps the loop busy and the sockets are quiet, the poller's system call is made only this often. */
    private static final long QUIET_POLLER_NS = 250_000;

    private static final long SOCKETS_HOT_NS = 2_000_000;

    private final Fabric fabric;
    private final Poller poller;
    private final Timers timers = new Timers();
    private final Signals signals = new Signals();
    private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
    private final AtomicBoolean asleep = new AtomicBoolean();
    private final Runnable awake = this::awake;
    private final ErrorLog errors = new ErrorLog();
    private @Nullable Source source;
    private @Nullable Throttle throttle;

    /** Read by any thread without a fence: a thread sees itself here only if it wrote that itself. */
    private @Nullable Thread thread;

    private volatile boolean stopped;
    private long nowNs;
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

    /** Returns the time at which this turn began. */
    public long nowNs() {
        return nowNs;
    }

    public void setSource(@Nullable Source source) {
        this.source = source;
    }

    public @Nullable Throttle throttle() {
        return throttle;
    }

    public void setThrottle(@Nullable Throttle throttle) {
        this.throttle = throttle;
    }

    /** Notes that a socket carries data, so that the poller is asked on every turn for a while. */
    public void socketsBusy() {
        socketsHotUntilNs = nowNs + SOCKETS_HOT_NS;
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
            return work() == 0 && readyToSleep() ? timers.nextDeadlineNs() : nowNs;
        } finally {
            leave();
        }
    }

    /** Makes the calling thread this loop's. */
    public void enter() {
        thread = Thread.currentThread();
        CURRENT.set(this);
    }

    public void leave() {
        thread = null;
        CURRENT.remove();
    }

    /** Runs one turn, which begins by sleeping until there is work, for at most that long. Returns the work done. */
    public int turn(long longestSleepNs) {
        int handled = 0;
        if (longestSleepNs > 0 && readyToSleep()) {
            handled = pollHandles(Math.clamp(timers.nextDeadlineNs() - nowNs, 0, longestSleepNs));
        } else if (source == null || nowNs >= nextPollNs || nowNs < socketsHotUntilNs) {
            handled = pollHandles(0);
        } else {
            nowNs = fabric.nanoTime();
        }
        return handled + work();
    }

    /** Reads the clock, for a driver that does work of its own between turns. */
    public long tick() {
        nowNs = fabric.nanoTime();
        return nowNs;
    }

    /** Between turns: does at once what would be done at the end of one, which sends what is waiting. */
    public void flush() {
        signals.runLocal();
    }

    boolean hasSource() {
        return source != null;
    }

    Timers timers() {
        return timers;
    }

    Signals signals() {
        return signals;
    }

    void wake() {
        if (asleep.get() && asleep.compareAndSet(true, false)) {
            poller.wakeUp();
        }
    }

    private boolean readyToSleep() {
        if (stopped || hasWork()) {
            return false;
        }
        // A notification is one-shot, and covers only what completes after arming: so poll, arm, and poll again.
        Source armed = source;
        if (armed != null && armed.arm() && armed.poll() > 0) {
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
        nowNs = fabric.nanoTime();
        nextPollNs = nowNs + QUIET_POLLER_NS;
    }

    private int pollHandles(long timeoutNs) {
        // The poll that follows arming may have finished the node's close.
        if (stopped) {
            return 0;
        }
        try {
            return poller.poll(timeoutNs, awake);
        } catch (FabricException | RuntimeException | Error e) {
            errors.report("the loop could not poll", e);
            awake();
            return 1;
        }
    }

    /** Input comes before timers, so that a process that was paused hears its peers before it gives up on them. */
    private int work() {
        int done = source == null ? 0 : source.poll();
        done += runTasks(TASKS_PER_TURN);
        done += signals.runRemote();
        done += timers.expire(nowNs);
        done += signals.runLocal();
        if (stopped) {
            runTasks(Integer.MAX_VALUE);
        }
        return done;
    }

    private int runTasks(int limit) {
        int done = 0;
        for (Runnable task; done < limit && (task = tasks.poll()) != null; done++) {
            try {
                task.run();
            } catch (RuntimeException | Error e) {
                errors.report("a task on the loop failed", e);
            }
        }
        return done;
    }
}
