package dev.hawser.tests.sim;

import dev.hawser.HawserException;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.SimProcess;
import dev.hawser.testkit.sim.os.World;
import dev.hawser.tests.support.Sneaky;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;

/**
 * What may and must happen in a run. An error is a violation unless a fault that can explain it overlapped the
 * connection's life. A fault of RDMA alone explains nothing but a pause, unless RDMA was required.
 */
final class Model {
    /** Covers the rounding of timers, and the wait for flush completions that a teardown may add. */
    private static final Duration SLACK = Duration.ofMillis(1200);

    private static final long LASTING = Long.MAX_VALUE;

    final World world;
    /** The most streams that a new connection uses. */
    int maxStreams = 1;

    /** How many remote reads and writes each end of a new plain connection makes. */
    int transfers;

    /** Whether their leases and deadlines are short, and their timing is random. */
    boolean transfersRevoked;

    private final Map<InetSocketAddress, Link> links = new LinkedHashMap<>();
    private final List<Long> dialsBegunNs = new ArrayList<>();
    private final Set<Link> blamed = new HashSet<>();
    private final Set<Link> spared = new HashSet<>();
    private long brokenUntilNs = -1;
    private long slowUntilNs = -1;
    private boolean rdmaRequired;
    private long ids;
    private int stepsUnderWay;

    /** Is asked after each callback of an application whether it throws. */
    BooleanSupplier callbackThrows = () -> false;

    Model(World world) {
        this.world = world;
    }

    long newId() {
        return ++ids;
    }

    void requireRdma() {
        rdmaRequired = true;
    }

    /** Notes a fault that may end connections, from now until {@link #calm}. */
    void broken() {
        spared.clear();
        brokenUntilNs = LASTING;
        slowUntilNs = LASTING;
    }

    /** Notes a fault that may cost connections their RDMA path, from now until {@link #calm}. */
    void rdmaBroken() {
        spared.clear();
        slowUntilNs = LASTING;
        if (rdmaRequired) {
            broken();
        }
    }

    /** Notes a fault that may end connections, except those that it alone has struck and that have enough RDMA paths. */
    void brokenUnlessOnRails(int rails) {
        List<Link> safe = links.values().stream()
                .filter(link -> link.isPrompt() && link.isOnRails(rails))
                .toList();
        broken();
        spared.addAll(safe);
    }

    /** Denies a connection every excuse, until the next fault is noted. */
    void spare(Link link) {
        spared.add(link);
    }

    boolean spares(Link link) {
        return spared.contains(link);
    }

    boolean requiresRdma() {
        return rdmaRequired;
    }

    /** Notes the failure of a fabric call. A close that works when it is repeated explains nothing. */
    void failed(Call call) {
        if (mustWorkInTheEnd(call) && call != Call.UNWATCH) {
            return;
        }
        if (call.isVerb()) {
            rdmaBroken();
        } else if (call != Call.POLL) {
            broken();
        }
    }

    /** Returns whether the call releases something that nothing else would, so that failing it for good is a leak. */
    static boolean mustWorkInTheEnd(Call call) {
        return call == Call.FREE
                || call == Call.UNWATCH
                || call == Call.RELEASE_HOLD
                || call == Call.CLOSE
                || call == Call.CLOSE_DEVICE
                || call == Call.CM_DESTROY;
    }

    /** Ends all faults: connections that begin after this have no excuse. */
    void calm() {
        brokenUntilNs = Math.min(brokenUntilNs, world.nowNs());
        slowUntilNs = Math.min(slowUntilNs, world.nowNs());
        world.elapse(1);
    }

    boolean brokenSince(long timeNs) {
        return brokenUntilNs >= timeNs;
    }

    boolean slowSince(long timeNs) {
        return slowUntilNs >= timeNs;
    }

    void dialBegan(long timeNs) {
        dialsBegunNs.add(timeNs);
    }

    void dialEnded(long begunNs) {
        dialsBegunNs.remove(Long.valueOf(begunNs));
    }

    /** Returns the connection that was dialled from that address. Either end may be the first to ask. */
    Link link(InetSocketAddress dialer) {
        return links.computeIfAbsent(
                dialer,
                _ -> new Link(this, links.size() + 1, dialsBegunNs.isEmpty() ? 0 : dialsBegunNs.getFirst(), null));
    }

    /** Like {@link #link(InetSocketAddress)}, for a connection of a named link. */
    Link link(InetSocketAddress dialer, Bond bond, long begunNs) {
        return links.computeIfAbsent(dialer, _ -> new Link(this, links.size() + 1, begunNs, bond));
    }

    /** Finds a server's abort that explains one failed connect, and uses it up. */
    boolean explainsFailedDial() {
        return links.values().stream()
                .anyMatch(link ->
                        link.bond == null && link.wasAbortedHalfOpen() && link.end(false) != null && blamed.add(link));
    }

    Collection<Link> links() {
        return links.values();
    }

    /** Requires an operation to end within its deadline, counted while its process runs. */
    void deadline(SimProcess process, String operation, Duration limit, CompletableFuture<?> future) {
        watch(process, operation, process.runningTimeNs() + limit.plus(SLACK).toNanos(), future);
    }

    private void watch(SimProcess process, String operation, long deadlineNs, CompletableFuture<?> future) {
        if (future.isDone()) {
            return;
        }
        long leftNs = deadlineNs - process.runningTimeNs();
        if (leftNs <= 0) {
            world.violation(process, operation + " outlived its deadline");
        } else {
            process.runAfter(leftNs, () -> watch(process, operation, deadlineNs, future));
        }
    }

    /** Hands a future's outcome to an action: the value, or the error, which has to be a typed one. */
    <T> void onOutcome(Object subject, CompletableFuture<T> future, BiConsumer<T, HawserException> action) {
        var _ = future.whenComplete((value, thrown) -> guard(subject, () -> {
            Throwable error = thrown instanceof CompletionException ? thrown.getCause() : thrown;
            if (error == null || error instanceof HawserException) {
                action.accept(value, (HawserException) error);
            } else if (error instanceof CancellationException) {
                action.accept(null, new HawserException.Closed("cancelled", error));
            } else {
                world.violation(subject, "a future failed with " + error);
            }
        }));
    }

    /** Runs a step of the application. The engine would swallow what it throws, so that becomes a violation. */
    void guard(Object subject, Runnable step) {
        stepsUnderWay++;
        try {
            step.run();
        } catch (RuntimeException | AssertionError e) {
            world.violation(
                    subject,
                    e + " at " + Arrays.stream(e.getStackTrace()).limit(6).toList());
        } finally {
            stepsUnderWay--;
        }
    }

    boolean isInApplication() {
        return stepsUnderWay > 0;
    }

    /** Like {@link #guard}, for a step that the engine calls. If it is to throw, {@code harm} notes what may come of that. */
    void callback(Object subject, Runnable step, Runnable harm) {
        guard(subject, step);
        if (callbackThrows.getAsBoolean()) {
            harm.run();
            Sneaky.raise(world.inject(new Sneaky.Unprintable()));
        }
    }
}
