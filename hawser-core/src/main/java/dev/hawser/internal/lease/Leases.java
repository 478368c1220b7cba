package dev.hawser.internal.lease;

import dev.hawser.HawserException;
import dev.hawser.Lease;
import dev.hawser.internal.loop.DeadlineHeap;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.owner.Owner;
import java.time.Duration;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The owner of a node's leases. They share one timer and one limit on the work per turn, so that however many end at
 * once, the loop's other timers and tasks never queue behind them.
 */
public final class Leases extends Owner {
    /** What {@link #renew} returns for a lease that is not live. */
    private static final long NOT_LIVE = 0;

    static final int STEPS_PER_TURN = 256;

    /** A lease may last for ever, but a poller's timeout must not overflow. */
    private static final long LONGEST_SLEEP_NS = Duration.ofDays(1).toNanos();

    /**
     * The time allowed for ending each lease. It is several times the real cost, so that a node with millions of leases
     * is not mistaken for stuck.
     */
    private static final long SLOWEST_END_NS = 20_000;

    private final Owner links;
    private final LongSupplier longestCloseNs;
    private final Signal work = signal(this::work);
    private final Timer alarm = timer(work::raiseOnLoop);
    private final Map<Long, LeaseState> byId = new ConcurrentHashMap<>();

    /**
     * When the loop must next check each lease. A keep-alive does not update this heap: when the old deadline comes,
     * the loop finds the new one and reschedules. The heap's monitor guards the heap and {@link #nextUrgentNs}.
     */
    private final DeadlineHeap<LeaseState.NextCheck> checks = new DeadlineHeap<>();

    /**
     * The heap key for the next revoked lease. Real times are never negative, so revoked leases come before all others,
     * in the order of their revocation.
     */
    private long nextUrgentNs = Long.MIN_VALUE;

    private final ConnectionTies ties = new ConnectionTies(work::raise);
    private final ItemClosers closers;

    @SuppressWarnings("JdkObsolete") // An array would stay as large as the largest lease ever was.
    private final Queue<Owner> itemsToClose = new LinkedList<>();

    private volatile boolean shut;

    /**
     * @param links the new parent of the listeners, connections and peers that are detached
     * @param closeTimeoutNs how long an item of the application's is waited for
     * @param longestCloseNs the longest close-timeout of anything that the node has opened
     */
    public Leases(Loop loop, Owner links, long closeTimeoutNs, LongSupplier longestCloseNs) {
        super(loop, "leases");
        this.links = links;
        this.longestCloseNs = longestCloseNs;
        this.closers = new ItemClosers(this, closeTimeoutNs);
    }

    /** Grants a lease, from any thread. */
    public Lease grant(Duration timeToLive) throws HawserException {
        if (!Objects.requireNonNull(timeToLive, "timeToLive").isPositive()) {
            throw new IllegalArgumentException("a lease's time to live must be positive, not " + timeToLive);
        }
        LeaseState lease;
        do {
            lease = new LeaseState(this, loop().fabric().randomLong(), timeToLive);
        } while (lease.id() == 0 || byId.putIfAbsent(lease.id(), lease) != null);
        if (!admit(lease)) {
            byId.remove(lease.id());
            throw new HawserException.Closed("grant failed: the node is closed", null);
        }
        return lease.handle();
    }

    /** Looks up a live lease, from any thread. */
    public Optional<Lease> find(long id) {
        return Optional.ofNullable(byId.get(id)).filter(LeaseState::isLive).map(LeaseState::handle);
    }

    /** Returns the live leases, oldest first, to any thread. */
    public List<Lease> live() {
        return children(LeaseState.class).stream()
                .filter(LeaseState::isLive)
                .map(LeaseState::handle)
                .toList();
    }

    /** Keeps a lease alive, from any thread. Returns its time to live in nanoseconds, or {@link #NOT_LIVE}. */
    public long renew(long id) {
        LeaseState lease = byId.get(id);
        return lease != null && lease.renew() ? lease.timeToLiveNs() : NOT_LIVE;
    }

    /** Makes every lease cease to be live, at once and from any thread. {@link #close} must follow. */
    public void shut() {
        shut = true;
    }

    /** Returns how long a lease can take to end: the engine's items close first, and then the application's. */
    public long longestEndNs() {
        return longestCloseNs.getAsLong() + closers.longestWaitNs() + byId.size() * SLOWEST_END_NS;
    }

    @Override
    protected boolean sealed() {
        return shut;
    }

    @Override
    protected void stop() {
        shut();
        work.raiseOnLoop();
    }

    @Override
    protected boolean settled() {
        return !hasChildren();
    }

    /** What went wrong with one lease is no reason to end the others. */
    @Override
    protected void crashed(Throwable error) {
        loop().errors().report("internal error while ending a lease", error);
        work.raiseOnLoop();
    }

    Owner links() {
        return links;
    }

    ConnectionTies ties() {
        return ties;
    }

    ItemClosers closers() {
        return closers;
    }

    /**
     * Moves a revoked lease ahead of those that merely expire, so that the loop closes it first. Any thread may
     * call it.
     */
    void hurry(LeaseState lease) {
        synchronized (checks) {
            if (!lease.nextCheck.isScheduled() || lease.nextCheck.deadlineNs() < 0) {
                return;
            }
            checks.schedule(lease.nextCheck, nextUrgentNs++);
        }
        work.raise();
    }

    void closeSoon(List<? extends Owner> items) {
        if (itemsToClose.addAll(items)) {
            work.raiseOnLoop();
        }
    }

    void forget(LeaseState lease) {
        byId.remove(lease.id());
        synchronized (checks) {
            checks.remove(lease.nextCheck);
            checks.trim();
        }
        ties.remove(lease);
    }

    /**
     * Adopts and schedules the lease in one step, so that no thread can find it in the tree and revoke it before it is
     * in {@link #checks}.
     */
    private boolean admit(LeaseState lease) {
        return atomically(() -> {
            boolean adopted = tryAdopt(lease);
            if (adopted && scheduleFirstCheck(lease)) {
                work.raise();
            }
            return adopted;
        });
    }

    /** Returns whether the lease's check is now the earliest. */
    private boolean scheduleFirstCheck(LeaseState lease) {
        long deadlineNs = Math.max(0, lease.lastDeadlineNs());
        synchronized (checks) {
            boolean earliest = deadlineNs < checks.firstDeadlineNs();
            checks.schedule(lease.nextCheck, deadlineNs);
            return earliest;
        }
    }

    /** The deadline is read under the lock, so that this cannot undo a {@link #hurry}. */
    private void postponeCheck(LeaseState lease) {
        synchronized (checks) {
            long deadlineNs = lease.lastDeadlineNs();
            if (deadlineNs >= 0) {
                checks.schedule(lease.nextCheck, deadlineNs);
            }
        }
    }

    private void work() {
        for (int steps = 0; steps < STEPS_PER_TURN; steps++) {
            if (!step()) {
                setAlarm();
                return;
            }
        }
        work.raiseOnLoop();
    }

    private boolean step() {
        Owner item = itemsToClose.poll();
        if (item != null) {
            item.close();
            return true;
        }
        LeaseState lease = nextToCheck();
        if (lease == null) {
            return false;
        }
        if (lease.isLive()) {
            postponeCheck(lease);
        } else {
            lease.close();
        }
        return true;
    }

    private @Nullable LeaseState nextToCheck() {
        LeaseState.NextCheck due;
        boolean shuttingDown = shut;
        synchronized (checks) {
            due = checks.firstDueBy(loop().nowNs());
            due = due == null && shuttingDown ? checks.last() : due;
        }
        return due != null ? due.lease() : shuttingDown ? null : ties.firstBroken();
    }

    private void setAlarm() {
        long dueNs;
        synchronized (checks) {
            dueNs = checks.firstDeadlineNs();
        }
        if (dueNs == Long.MAX_VALUE) {
            alarm.cancel();
        } else {
            alarm.at(Math.clamp(dueNs, loop().nowNs(), loop().nowNs() + LONGEST_SLEEP_NS));
        }
    }
}
