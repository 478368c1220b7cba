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
 * A lease's life, and the owner of its items.
 *
 * <p>One word holds either the deadline or why the lease ended. Whoever finds that it should have ended writes that
 * there before saying so. So a keep-alive that read the clock in time, and was then delayed, cannot bring back a lease
 * that another thread has seen dead.
 *
 * <p>The engine's items close first, because an item of the application's may be the very memory that is exposed.
 */
final class LeaseState extends Owner implements Evictable {
    private static final List<End> ENDS = List.of(End.values());

    private final Leases leases;
    private final long id;
    private final long timeToLiveNs;
    private final LeaseHandle handle;

    /** The deadline; or, once negative and for good, the complement of an {@link End}'s place in {@link #ENDS}. */
    private final AtomicLong life;

    private volatile List<Owner> ties = List.of();
    private List<Owner> enginesLeft = List.of();
    private List<ApplicationItem> foreignLeft = List.of();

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
        this.life = new AtomicLong(deadlineFrom(nowNs()));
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
        return lifeAt(nowNs()) >= 0;
    }

    long timeLeftNs() {
        long nowNs = nowNs();
        long deadlineNs = lifeAt(nowNs);
        return deadlineNs < 0 ? 0 : Math.min(deadlineNs - nowNs, timeToLiveNs);
    }

    /** Returns the deadline without asking whether it has passed, or a negative number if the end is recorded. */
    long lastDeadlineNs() {
        return life.get();
    }

    boolean renew() {
        while (true) {
            long nowNs = nowNs();
            long deadlineNs = lifeAt(nowNs);
            if (deadlineNs < 0) {
                return false;
            }
            if (life.compareAndSet(deadlineNs, Math.max(deadlineNs, deadlineFrom(nowNs)))) {
                return true;
            }
        }
    }

    /** Begins the end, from any thread. An earlier cause stands. */
    void revoke() {
        markRevoked();
        leases.hurry(this);
    }

    /** Returns why a lease that is not live ended. */
    End end() {
        return ENDS.get((int) ~life.get());
    }

    /** Called by {@link ConnectionTies}, under its lock, as is the next. */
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
        enginesLeft = new ArrayList<>();
        foreignLeft = new ArrayList<>();
        for (Owner item : children().reversed()) {
            if (item instanceof ApplicationItem foreign) {
                foreignLeft.add(foreign);
            } else {
                enginesLeft.add(item);
            }
        }
        ApplicationItem.excuseRepeats(foreignLeft);
        leases.closeSoon(enginesLeft);
    }

    /** Every item's close has a deadline of its own, and each one that leaves has this asked again. */
    @Override
    protected boolean settled() {
        while (!enginesLeft.isEmpty() && enginesLeft.getLast().isClosed()) {
            enginesLeft.removeLast();
        }
        if (enginesLeft.isEmpty()) {
            leases.closeSoon(foreignLeft);
            enginesLeft = List.of();
            foreignLeft = List.of();
        }
        return enginesLeft.isEmpty() && !hasChildren();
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
            deadlineNs = lifeAt(nowNs());
        } while (deadlineNs >= 0 && !life.compareAndSet(deadlineNs, code(End.REVOKED)));
    }

    private long lifeAt(long nowNs) {
        while (true) {
            long seen = life.get();
            End end = seen < 0 ? null : reasonToEnd(seen, nowNs);
            if (end == null) {
                return life.get();
            }
            life.compareAndSet(seen, code(end));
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

    /** An index, because a keep-alive must not allocate an iterator. */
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
