package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Transport;
import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.SimFabric;
import dev.hawser.testkit.sim.SimulationFailure;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.FaultPlan;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.rdma.Profile;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Collection;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Interrupts each scenario at every point. A run is the same up to the interruption, so counting calls or turns reaches
 * each one. Afterwards both nodes must be at baseline, and a new connection must work.
 */
@Tag("slow")
class SweepTest {
    private static final long SEED = 7;
    /** Longer than every timeout. */
    private static final long LASTING_NS = 25_000_000_000L;

    enum Blow {
        CLOSE(member -> member.ends().forEach(End::close)),
        ABORT(member -> {
            member.cancelAttempts();
            member.ends().forEach(End::abort);
        }),
        CLOSE_LISTENER_OR_LINKS(member -> {
            if (member.partners().isEmpty()) {
                member.closeListener();
            }
            member.deleteLinks();
        }),
        CLOSE_NODE(Member::close),
        KILL(Member::kill),
        FREEZE(Member::freeze);

        @SuppressWarnings("ImmutableEnumChecker") // The actions hold no state.
        private final Consumer<Member> action;

        Blow(Consumer<Member> action) {
            this.action = action;
        }
    }

    @ParameterizedTest
    @EnumSource
    void leftAloneEachScenarioTakesTheWayThatItIsNamedFor(Scenario scenario) {
        try (Cluster cluster = new Cluster(SEED)) {
            scenario.setUp(cluster);
            scenario.begin(cluster);
            cluster.sim.runFor(Duration.ofSeconds(1));
            cluster.finish();
            End end = cluster.members().getFirst().ends().getFirst();
            assertThat(end.error()).isNull();
            if (scenario.lends()) {
                long oneSided = end.connection.count(Counter.RDMA_BYTES_READ)
                        + end.connection.count(Counter.RDMA_BYTES_WRITTEN);
                assertThat(
                                scenario.best() == Transport.Kind.RDMA
                                        ? oneSided
                                        : end.connection.count(Counter.REMOTE_BYTES_COPIED))
                        .isPositive();
            }
            if (scenario == Scenario.FAILOVER_AND_BACK) {
                assertThat(end.connection.count(Counter.TCP_BYTES_SENT)).isPositive();
                assertThat(end.connection.transport().rdma()).isTrue();
            } else {
                cluster.assertCarried(end, scenario.isBlocked() ? Transport.Kind.TCP : scenario.best());
            }
        }
    }

    @ParameterizedTest
    @EnumSource
    void anyFabricCallMayFail(Scenario scenario) {
        int calls = 0;
        while (failCall(scenario, calls, false) && failCall(scenario, calls, true)) {
            calls++;
        }
        System.out.println(scenario + ": failed each of " + calls + " calls, once and lastingly");
        assertThat(calls).isGreaterThan(50);
    }

    @ParameterizedTest
    @EnumSource
    void anyFabricCallMayThrowAnError(Scenario scenario) {
        Collection<Integer> calls = firstCallFromEachSite(scenario);
        for (int call : calls) {
            assertThat(throwFromCall(scenario, call)).isTrue();
        }
        System.out.println(scenario + ": threw from each of " + calls.size() + " sites");
        assertThat(calls).hasSizeGreaterThan(20);
    }

    @ParameterizedTest
    @EnumSource
    void anyCallbackMayThrow(Scenario scenario) {
        int callbacks = 0;
        while (throwFromCallback(scenario, callbacks)) {
            callbacks++;
        }
        assertThat(callbacks).isGreaterThan(4);
    }

    @ParameterizedTest
    @EnumSource
    void eitherSideMayBeClosedKilledOrFrozenAfterAnyTurn(Scenario scenario) {
        int turns = 0;
        for (boolean reached = true; reached; turns++) {
            for (Blow blow : Blow.values()) {
                reached = strike(scenario, turns, blow, 0);
                strike(scenario, turns, blow, 1);
            }
        }
        System.out.println(
                scenario + ": struck each side in " + Blow.values().length + " ways after each of " + turns + " turns");
        assertThat(turns).isGreaterThan(15);
    }

    @Test
    void aLoopThatDiesWakesItsWaitersTellsItsPeersAndFreesItsPort() {
        try (Cluster cluster = new Cluster(SEED)) {
            Member client = cluster.start(cluster.sim.host("client", Profile.MLX5));
            Member server = cluster.serve(cluster.sim.host("server", Profile.MLX5), Script.IDLE, "loops=2");
            End end = cluster.connect(client, server, Script.IDLE);
            cluster.model.broken();
            server.process().faults(call -> call == Call.POLL);

            cluster.await("the node closes", () -> server.node().resources().isEmpty() && end.hasEnded());

            assertThat(end.peer().error())
                    .hasMessageContaining("a loop of its node died")
                    .hasMessageContaining("epoll_wait");
            assertThat(end.error()).isInstanceOf(HawserException.class);
            assertThat(server.process().handles()).isEmpty();
        }
    }

    @Test
    void aNodeThatCannotOpenOrListenLeavesNothing() {
        int failures = 0;
        for (boolean failed = true; failed; failures += failed ? 1 : 0) {
            try (Cluster cluster = new Cluster(SEED)) {
                Host host = cluster.sim.host("server", Profile.MLX5);
                SimFabric fabric = host.newProcess();
                AtomicInteger left = new AtomicInteger(failures);
                fabric.process().faults(_ -> left.getAndDecrement() == 0);
                try {
                    cluster.start(host, fabric, Cluster.options("loops=3")).listen(() -> Script.BRIEF);
                    cluster.sim.runFor(Duration.ofMillis(1));
                } catch (UncheckedIOException e) {
                    assertThat(e.getCause()).isInstanceOf(HawserException.class);
                }
                failed = left.getAndSet(-1) < 0;
                cluster.shutDown();
                assertThat(fabric.process().handles()).isEmpty();
            }
        }
        assertThat(failures).isGreaterThan(4);
    }

    /** Returns whether the scenario makes that many calls. A lasting failure goes on to hit the calls of its kind. */
    private static boolean failCall(Scenario scenario, int index, boolean lasting) {
        try (Cluster cluster = new Cluster(SEED)) {
            scenario.setUp(cluster);
            AtomicInteger left = new AtomicInteger(index);
            for (Member member : cluster.members()) {
                Set<Call> broken = EnumSet.noneOf(Call.class);
                member.process().faults(call -> {
                    if (left.getAndDecrement() != 0) {
                        return broken.contains(call);
                    }
                    cluster.model.failed(call);
                    if (lasting && !Model.mustWorkInTheEnd(call) && call != Call.POLL) {
                        broken.add(call);
                        cluster.world.hardwareAfter(LASTING_NS, broken::clear);
                    }
                    return true;
                });
            }
            return runAndRecover(cluster, scenario, "call " + index + (lasting ? " and its kind" : ""), left);
        }
    }

    /**
     * Returns the index of the first call from each site, which is a member, a call and the whole stack that leads to it.
     * The stack decides what catches an error, and most calls only repeat an earlier one's.
     */
    private static Collection<Integer> firstCallFromEachSite(Scenario scenario) {
        Map<List<?>, Integer> first = new LinkedHashMap<>();
        try (Cluster cluster = new Cluster(SEED)) {
            scenario.setUp(cluster);
            AtomicInteger left = new AtomicInteger(Integer.MAX_VALUE);
            for (Member member : cluster.members()) {
                member.process().faults(call -> {
                    if (!cluster.model.isInApplication() && left.get() > 0) {
                        first.putIfAbsent(
                                List.of(member, call, engineStack()), Integer.MAX_VALUE - left.getAndDecrement());
                    }
                    return false;
                });
            }
            runAndRecover(cluster, scenario, "no fault", left);
        }
        return first.values();
    }

    private static List<StackTraceElement> engineStack() {
        return StackWalker.getInstance()
                .walk(frames -> frames.filter(frame -> frame.getClassName().startsWith("dev.hawser.internal."))
                        .map(StackWalker.StackFrame::toStackTraceElement)
                        .toList());
    }

    /** Only the engine's own calls are struck: on an application's thread the error would simply reach the caller. */
    private static boolean throwFromCall(Scenario scenario, int index) {
        try (Cluster cluster = new Cluster(SEED)) {
            scenario.setUp(cluster);
            AtomicInteger left = new AtomicInteger(index);
            for (Member member : cluster.members()) {
                member.process().faults(call -> {
                    if (cluster.model.isInApplication() || left.getAndDecrement() != 0) {
                        return false;
                    }
                    cluster.model.broken();
                    throw cluster.world.inject(
                            index % 2 == 0 ? new OutOfMemoryError(call.name()) : new LinkageError(call.name()));
                });
            }
            boolean reached = runAndRecover(cluster, scenario, "an error from call " + index, left);
            for (Member member : cluster.members()) {
                assertThat(member.ends()).noneMatch(end -> end.error() instanceof HawserException.Protocol);
            }
            return reached;
        }
    }

    private static boolean throwFromCallback(Scenario scenario, int index) {
        try (Cluster cluster = new Cluster(SEED)) {
            scenario.setUp(cluster);
            AtomicInteger left = new AtomicInteger(index);
            cluster.model.callbackThrows = () -> left.getAndDecrement() == 0;
            return runAndRecover(cluster, scenario, "a throw from callback " + index, left);
        }
    }

    /** Returns whether the count ran out, so that the fault struck. */
    private static boolean runAndRecover(Cluster cluster, Scenario scenario, String fault, AtomicInteger left) {
        boolean[] reached = {false};
        explain(scenario + ", " + fault, () -> {
            scenario.begin(cluster);
            cluster.sim.runFor(Duration.ofMillis(10));
            cluster.settle();
            reached[0] = left.getAndSet(-1) < 0;
            recover(cluster, scenario);
        });
        return reached[0];
    }

    /** Returns whether the scenario takes that many turns. */
    private static boolean strike(Scenario scenario, int turns, Blow blow, int side) {
        try (Cluster cluster = new Cluster(SEED)) {
            scenario.setUp(cluster);
            List<Member> members = cluster.members();
            Member victim = members.get(side);
            Member survivor = members.get(1 - side);
            scenario.begin(cluster);
            boolean reached = cluster.sim.runUntil(
                    () -> victim.turns() + survivor.turns() >= turns, Duration.ofSeconds(scenario.hasPeers() ? 1 : 30));
            explain(scenario + ", " + blow + " " + victim + " after turn " + turns, () -> {
                blow.action.accept(victim);
                if (blow == Blow.FREEZE) {
                    cluster.sim.runFor(Duration.ofSeconds(scenario == Scenario.IWARP_BLOCKED ? 125 : 45));
                    // A named link goes on dialling, which takes a socket and its buffers.
                    boolean released =
                            scenario.hasPeers() ? survivor.process().count(Kind.CONTEXT) == 0 : survivor.isAtBaseline();
                    if (!survivor.isQuiet() || !released) {
                        throw cluster.sim.failure(
                                "a frozen peer keeps " + survivor.process().handles() + " open");
                    }
                    victim.process().thaw();
                }
                cluster.settle();
                recover(cluster, scenario);
            });
            return reached;
        }
    }

    private static void recover(Cluster cluster, Scenario scenario) {
        // Whatever the scenario has scheduled must be over.
        cluster.sim.runFor(Duration.ofSeconds(5));
        List<Member> members = cluster.members();
        members.forEach(member -> member.process().faults(FaultPlan.NONE));
        members.get(0).host.heal(members.get(1).host);
        members.get(1).host.mend(0);
        cluster.model.transfers = 0;
        cluster.proveRecovery(scenario.best());
        cluster.shutDown();
    }

    private static void explain(String point, Runnable run) {
        try {
            run.run();
        } catch (SimulationFailure e) {
            throw new AssertionError(point + ": " + e.reason(), e);
        }
    }
}
