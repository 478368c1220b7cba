package dev.hawser.internal.lease;

import dev.hawser.Lease;
import dev.hawser.Lease.End;
import dev.hawser.internal.loop.DeadlineHeap;
import dev.hawser.internal.loop.WaitQueue;
import dev.hawser.internal.owner.Evictable;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.text.Units;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The engine's side of a lease, and the owner of its items.
 *
 * <p>One atomic value holds either the deadline or the reason why the lease ended. A thread that finds that the lease
 * should have ended stores the reason there before it reports the end. So a keep-alive that read the clock in time, and
 * was then delayed, cannot revive a lease that another thread has seen as ended.
 *
 * <p>The engine's items (exposures, listeners, connections and peers) close before the application's, because an
 * application's item may be the very memory that is exposed.
 */
final class LeaseState extends Owner implements Evictable {
    private static final List<End> ENDS = List.of(End.values());

    private final Leases leases;
    private final long id;
    private final long timeToLiveNs;
    private final LeaseHandle handle;

    /**
     * The deadline while the lease is live. Once it has ended, a negative value that never changes: the bitwise
     * complement of the {@link End}'s index in {@link #ENDS}.
     */
    private final AtomicLong deadlineOrEnd;

    private volatile List<Owner> ties = List.of();
    private List<Owner> engineItemsLeft = List.of();
    private List<ApplicationItem> applicationItemsLeft = List.of();

    final NextCheck nextCheck = new NextCheck();

    /** The lease's entry in the heap of {@link Leases}. */
    final class NextCheck extends DeadlineHeap.Entry {
        LeaseState lease() {
            return LeaseState.this;
        }
    }

    LeaseState(Leases leases, long id, Duration timeToLive) {
        super(leases.loop(), "lease");
        this.leases = leases;
        this.id = id;
        this.timeToLiveNs = WaitQueue.nanos(timeToLive);
        this.deadlineOrEnd = new AtomicLong(deadlineFrom(nowNs()));
        this.handle = new LeaseHandle(this, timeToLive);
    }

    Leases leases() {
        return leases;
    }

    long id() {
        return id;
    }

    long timeToLiveNs() {
        return timeToLiveNs;
    }

    Lease handle() {
        return handle;
    }

    boolean isLive() {
        return deadlineOrEndAt(nowNs()) >= 0;
    }

    long timeLeftNs() {
        long nowNs = nowNs();
        long deadlineNs = deadlineOrEndAt(nowNs);
        return deadlineNs < 0 ? 0 : Math.min(deadlineNs - nowNs, timeToLiveNs);
    }

    /** Returns the deadline without asking whether it has passed, or a negative number if the end is recorded. */
    long lastDeadlineNs() {
        return deadlineOrEnd.get();
    }

    boolean renew() {
        while (true) {
            long nowNs = nowNs();
            long deadlineNs = deadlineOrEndAt(nowNs);
            if (deadlineNs < 0) {
                return false;
            }
            if (deadlineOrEnd.compareAndSet(deadlineNs, Math.max(deadlineNs, deadlineFrom(nowNs)))) {
                return true;
            }
        }
    }

    /** Starts to end the lease, from any thread. If it has already ended, the earlier reason is kept. */
    void revoke() {
        markRevoked();
        leases.hurry(this);
    }

    /** Returns why a lease that is not live ended. */
    End end() {
        return ENDS.get((int) ~deadlineOrEnd.get());
    }

    /** Called by {@link ConnectionTies}, under its lock, as is {@link #takeTies}. */
    void noteTie(Owner connection) {
        List<Owner> before = ties;
        ties = Stream.concat(before.stream(), Stream.of(connection)).toList();
    }

    List<Owner> takeTies() {
        List<Owner> taken = ties;
        ties = List.of();
        return taken;
    }

    @Override
    public void evict(String why) {
        Evictable.below(this, why);
        revoke();
    }

    @Override
    protected boolean sealed() {
        return !isLive();
    }

    @Override
    protected void stop() {
        markRevoked();
        leases.forget(this);
        if (!hasChildren()) {
            return;
        }
        engineItemsLeft = new ArrayList<>();
        applicationItemsLeft = new ArrayList<>();
        for (Owner item : children().reversed()) {
            if (item instanceof ApplicationItem applicationItem) {
                applicationItemsLeft.add(applicationItem);
            } else {
                engineItemsLeft.add(item);
            }
        }
        ApplicationItem.excuseRepeats(applicationItemsLeft);
        leases.closeSoon(engineItemsLeft);
    }

    /**
     * Needs no deadline of its own: every item's close has one, and this is called again whenever an item leaves
     * the tree.
     */
    @Override
    protected boolean settled() {
        while (!engineItemsLeft.isEmpty() && engineItemsLeft.getLast().isClosed()) {
            engineItemsLeft.removeLast();
        }
        if (engineItemsLeft.isEmpty()) {
            leases.closeSoon(applicationItemsLeft);
            engineItemsLeft = List.of();
            applicationItemsLeft = List.of();
        }
        return engineItemsLeft.isEmpty() && !hasChildren();
    }

    @Override
    protected String state() {
        return isLive() ? "live" : "ending";
    }

    /** The id is left out, because whoever knows it can keep the lease alive. */
    @Override
    protected String detail() {
        return Units.time(timeLeftNs()) + " left of " + Units.time(timeToLiveNs);
    }

    private void markRevoked() {
        long deadlineNs;
        do {
            deadlineNs = deadlineOrEndAt(nowNs());
        } while (deadlineNs >= 0 && !deadlineOrEnd.compareAndSet(deadlineNs, code(End.REVOKED)));
    }

    private long deadlineOrEndAt(long nowNs) {
        while (true) {
            long seen = deadlineOrEnd.get();
            End end = seen < 0 ? null : reasonToEnd(seen, nowNs);
            if (end == null) {
                return deadlineOrEnd.get();
            }
            deadlineOrEnd.compareAndSet(seen, code(end));
        }
    }

    private @Nullable End reasonToEnd(long deadlineNs, long nowNs) {
        if (deadlineNs <= nowNs) {
            return End.EXPIRED;
        }
        if (leases.sealed()) {
            return End.REVOKED;
        }
        return hasBrokenTie() ? End.DISCONNECTED : null;
    }

    /** Loops by index, because a keep-alive must not allocate an iterator. */
    private boolean hasBrokenTie() {
        List<Owner> connections = ties;
        for (int i = 0; i < connections.size(); i++) {
            if (connections.get(i).isClosed()) {
                return true;
            }
        }
        return false;
    }

    private long deadlineFrom(long nowNs) {
        return nowNs + Math.min(timeToLiveNs, Long.MAX_VALUE - nowNs);
    }

    private long nowNs() {
        return loop().fabric().nanoTime();
    }

    private static long code(End end) {
        return ~ENDS.indexOf(end);
    }
}
