package dev.hawser.internal.connection;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.memory.PinBudget;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.function.Predicate;

/**
 * Shares too few queue pairs, or too little pinned memory, among a loop's connections. Paths that find no room wait here in order. For the first of them, every loop of the node has some idle connections {@linkplain Parking park}.
 */
final class Crowd implements PinBudget.Releaser {
    /** A path that waits for room. */
    interface Waiter {
        /** It should try again, and then call {@link #await} or {@link #leave}. */
        void onTurn();

        /** Returns whether its connection can send nothing meanwhile, so that busy ones must make way too. */
        boolean isUrgent();

        /** Returns whether the peer has its queue pair already. Such waiters go first, or two nodes could fill up with halves. */
        boolean isAnswering();
    }

    private static final long FIRST_RETRY_NS = 10_000_000;
    private static final long LAST_RETRY_NS = 80_000_000;

    /** A queue pair that was given up this long ago may still hold its memory. */
    private static final long TEARDOWN_NS = 1_000_000_000;

    private static final int LEAST_AT_ONCE = 4;
    private static final int MOST_AT_ONCE = 128;
    private static final int LOOKED_AT = 512;

    private final Loop loop;
    private final PinBudget budget;
    private final Signal roomWanted;
    private final Timer retry;
    private final SequencedSet<Parking> members = new LinkedHashSet<>();
    private final SequencedSet<Waiter> answering = new LinkedHashSet<>();
    private final SequencedSet<Waiter> offering = new LinkedHashSet<>();

    // The latest request from any loop. One that is overwritten is repeated soon.
    private volatile int wanted;
    private volatile boolean evenIfBusy;

    private int urgentWaiters;
    private long retryNs = FIRST_RETRY_NS;
    private long nextParkNs;
    private long tearingDownUntilNs;

    Crowd(Loop loop, PinBudget budget) {
        this.loop = loop;
        this.budget = budget;
        this.roomWanted = new Signal(loop, this::parkSome);
        this.retry = new Timer(
                loop,
                () -> (answering.isEmpty() ? offering : answering).getFirst().onTurn());
    }

    void open() {
        budget.releasers().add(this);
    }

    void close() {
        budget.releasers().remove(this);
    }

    /** Sets whether a connection has queue pairs that it could give up. */
    void setMember(Parking connection, boolean member) {
        var _ = member ? members.add(connection) : members.remove(connection);
    }

    void countPath(int change) {
        var _ = budget.countParkable(change);
    }

    /** Returns whether a failure to make a path may be for lack of room that other paths hold. */
    boolean explains(FabricException failure) {
        return PinBudget.isOverLimit(failure) && (budget.countParkable(0) > 0 || loop.nowNs() < tearingDownUntilNs);
    }

    boolean isTurnOf(Waiter waiter) {
        SequencedSet<Waiter> ahead = waiter.isAnswering() || !answering.isEmpty() ? answering : offering;
        return ahead.isEmpty() || ahead.getFirst().equals(waiter);
    }

    void await(Waiter waiter) {
        urgentWaiters += lineOf(waiter).add(waiter) && waiter.isUrgent() ? 1 : 0;
        if (isTurnOf(waiter)) {
            // Busy paths grow into the room that is made, so each retry asks for twice as much. Only idle ones are
            // asked for more.
            int times = urgentWaiters > 0 ? 1 : (int) (retryNs / FIRST_RETRY_NS);
            budget.makeRoom(times * (answering.size() + offering.size()), urgentWaiters > 0);
            retry.after(retryNs);
            retryNs = Math.min(2 * retryNs, LAST_RETRY_NS);
        }
    }

    void leave(Waiter waiter) {
        boolean wasFirst = isTurnOf(waiter);
        if (lineOf(waiter).remove(waiter)) {
            urgentWaiters -= waiter.isUrgent() ? 1 : 0;
            if (wasFirst) {
                retryNs = FIRST_RETRY_NS;
                retry.cancel();
                if (!answering.isEmpty() || !offering.isEmpty()) {
                    retry.after(0);
                }
            }
        }
    }

    @Override
    public void makeRoom(int paths, boolean busyToo) {
        wanted = Math.max(wanted, paths);
        if (busyToo) {
            evenIfBusy = true;
        }
        roomWanted.raise();
    }

    private SequencedSet<Waiter> lineOf(Waiter waiter) {
        return waiter.isAnswering() ? answering : offering;
    }

    private void parkSome() {
        long nowNs = loop.nowNs();
        int count = Math.clamp(wanted, LEAST_AT_ONCE, MOST_AT_ONCE);
        boolean busyToo = evenIfBusy;
        wanted = 0;
        evenIfBusy = false;
        if (nowNs < nextParkNs && !busyToo) {
            return;
        }
        nextParkNs = nowNs + FIRST_RETRY_NS / 2;
        List<Parking> chosen = choose(count, member -> member.isIdle(nowNs));
        boolean idle = !chosen.isEmpty();
        for (Parking member : idle || !busyToo ? chosen : choose(count, member -> member.hasHadItsTurn(nowNs))) {
            tearingDownUntilNs = nowNs + TEARDOWN_NS;
            member.park(idle ? "it was idle" : "it has had its turn");
        }
    }

    /** Those that are passed over go to the back, so that the next search looks at others. */
    private List<Parking> choose(int count, Predicate<Parking> suits) {
        List<Parking> chosen = new ArrayList<>();
        for (int left = Math.min(members.size(), LOOKED_AT); left > 0 && chosen.size() < count; left--) {
            Parking member = members.getFirst();
            members.addLast(member);
            if (suits.test(member)) {
                chosen.add(member);
            }
        }
        return chosen;
    }
}
