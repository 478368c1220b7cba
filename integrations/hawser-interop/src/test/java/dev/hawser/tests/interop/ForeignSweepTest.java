package dev.hawser.tests.interop;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.HawserException;
import dev.hawser.internal.loop.Loop;
import dev.hawser.interop.easyrdma.EasyRdmaException;
import dev.hawser.interop.easyrdma.EasyRdmaException.Reason;
import dev.hawser.testkit.sim.SimNode;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.rdma.Profile;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Interrupts a connection on each wire at every point. Both ends must finish, lose nothing silently, and return to baseline. */
@Tag("slow")
class ForeignSweepTest {
    /** Longer than every timeout. A live peer that says nothing has none, so the applications give up after this. */
    private static final long GIVE_UP_NS = 45_000_000_000L;

    @SuppressWarnings("ImmutableEnumChecker") // They hold no state.
    enum Wire {
        CEPH_ON_ROCE(Profile.RXE, CephTalk::new),
        CEPH_ON_INFINIBAND(Profile.MLX5_INFINIBAND, CephTalk::new),
        EASYRDMA_CONNECTOR_SENDS(Profile.MLX5, stage -> new EasyTalk(stage, true)),
        EASYRDMA_LISTENER_SENDS(Profile.RXE, stage -> new EasyTalk(stage, false)),
        EASYRDMA_ON_IWARP(Profile.SIW, stage -> new EasyTalk(stage, true));

        private final Profile device;
        private final Function<Stage, Talk> start;

        Wire(Profile device, Function<Stage, Talk> start) {
            this.device = device;
            this.start = start;
        }
    }

    enum Blow {
        CLOSE,
        ABORT,
        CLOSE_NODE,
        KILL,
        FREEZE
    }

    @ParameterizedTest
    @EnumSource
    void leftAloneEverythingArrivesUnderAnySeed(Wire wire) throws Exception {
        for (int seed = 0; seed < 20; seed++) {
            try (Stage stage = new Stage(seed, wire.device)) {
                assertThat(finish(stage, wire.start.apply(stage)))
                        .as("seed %d", seed)
                        .isTrue();
            }
        }
    }

    @ParameterizedTest
    @EnumSource
    void anyFabricCallMayFail(Wire wire) throws Exception {
        int calls = 0;
        for (boolean reached = true; reached; calls++) {
            try (Stage stage = new Stage(7, wire.device)) {
                AtomicInteger left = new AtomicInteger(calls);
                List.of(stage.client, stage.server)
                        .forEach(node ->
                                node.process().faults(call -> call != Call.POLL && left.getAndDecrement() == 0));
                finish(stage, wire.start.apply(stage));
                reached = left.get() < 0;
            } catch (AssertionError e) {
                throw new AssertionError("call " + calls, e);
            }
        }
        assertThat(calls).isGreaterThan(100);
    }

    /** Only the loops' calls are struck: on an application's thread the error would simply reach the caller. */
    @ParameterizedTest
    @EnumSource
    void anyFabricCallMayThrowAnErrorAndTheNextConnectionWorks(Wire wire) throws Exception {
        int calls = 0;
        for (boolean reached = true; reached; calls++) {
            try (Stage stage = new Stage(7, wire.device)) {
                AtomicInteger left = new AtomicInteger(calls);
                for (SimNode node : List.of(stage.client, stage.server)) {
                    node.process().faults(call -> {
                        if (Loop.current() == null || left.getAndDecrement() != 0) {
                            return false;
                        }
                        throw stage.sim.world().inject(new OutOfMemoryError(call.name()));
                    });
                }
                endBoth(stage, wire.start.apply(stage));
                reached = left.getAndSet(-1) < 0;
                assertThat(finish(stage, wire.start.apply(stage))).isTrue();
            } catch (AssertionError e) {
                throw new AssertionError("call " + calls, e);
            }
        }
        assertThat(calls).isGreaterThan(100);
    }

    @ParameterizedTest
    @EnumSource
    void aShortageFailsOneConnectWithALimit(Wire wire) throws Exception {
        for (Call lacking : List.of(Call.LIST_DEVICES, Call.OPEN_DEVICE, Call.CREATE_CHANNEL, Call.CREATE_QUEUE_PAIR)) {
            for (boolean ofHeap : new boolean[] {false, true}) {
                try (Stage stage = new Stage(7, wire.device)) {
                    stage.client.process().faults(call -> {
                        if (call == lacking && ofHeap) {
                            throw stage.sim.world().inject(new OutOfMemoryError(call.name()));
                        }
                        return call == lacking;
                    });
                    Talk talk = wire.start.apply(stage);
                    endBoth(stage, talk);
                    assertThat(talk.dialling().exceptionNow())
                            .as("%s, of heap: %s", lacking, ofHeap)
                            .matches(error -> error instanceof HawserException.Limit
                                    || (error instanceof EasyRdmaException easy && easy.reason() == Reason.LIMIT));
                    stage.client.process().faults(_ -> false);
                    assertThat(finish(stage, wire.start.apply(stage))).isTrue();
                }
            }
        }
    }

    @ParameterizedTest
    @EnumSource
    void eitherSideMayBeClosedKilledOrFrozenAfterAnyTurn(Wire wire) throws Exception {
        int turns = 0;
        for (boolean reached = true; reached; turns++) {
            for (Blow blow : Blow.values()) {
                try {
                    reached = strike(wire, turns, blow, true);
                    strike(wire, turns, blow, false);
                } catch (AssertionError e) {
                    throw new AssertionError(blow + " after turn " + turns, e);
                }
            }
        }
        assertThat(turns).isGreaterThan(15);
    }

    private static boolean strike(Wire wire, int turns, Blow blow, boolean client) throws Exception {
        try (Stage stage = new Stage(7, wire.device)) {
            Talk talk = wire.start.apply(stage);
            SimNode victim = client ? stage.client : stage.server;
            boolean reached = run(
                    stage, talk, () -> stage.client.turns() + stage.server.turns() >= turns, Duration.ofMillis(900));
            switch (blow) {
                case CLOSE, ABORT -> talk.quit(client, blow == Blow.ABORT);
                case CLOSE_NODE -> {
                    var _ = victim.node().closeAsync();
                }
                case KILL -> victim.process().kill();
                case FREEZE -> {
                    victim.process().freeze();
                    end(stage, talk, !client);
                    stage.awaitBaseline(client ? stage.server : stage.client);
                    victim.process().thaw();
                }
            }
            finish(stage, talk);
            return reached;
        }
    }

    private static boolean finish(Stage stage, Talk talk) {
        boolean whole = endBoth(stage, talk);
        stage.finish();
        return whole;
    }

    private static boolean endBoth(Stage stage, Talk talk) {
        for (SimNode node : List.of(stage.client, stage.server)) {
            if (!node.process().isDead()) {
                end(stage, talk, node.equals(stage.client));
            }
        }
        List.of(stage.client, stage.server).forEach(stage::awaitBaseline);
        return talk.verify();
    }

    private static void end(Stage stage, Talk talk, boolean client) {
        if (!run(stage, talk, () -> talk.isOver(client), Duration.ofNanos(GIVE_UP_NS))) {
            talk.quit(client, false);
            assertThat(run(stage, talk, () -> talk.isOver(client), Duration.ofSeconds(6)))
                    .as("a close ends by its deadline")
                    .isTrue();
        }
    }

    private static boolean run(Stage stage, Talk talk, BooleanSupplier goal, Duration limit) {
        long endNs = stage.sim.world().nowNs() + limit.toNanos();
        while (!goal.getAsBoolean()) {
            for (SimNode node : List.of(stage.client, stage.server)) {
                for (int i = 0; i < 3 && node.process().isRunning(); i++) {
                    talk.step(node.equals(stage.client));
                }
            }
            long turns = stage.client.turns() + stage.server.turns();
            if (!stage.sim.runUntil(
                    () -> goal.getAsBoolean() || stage.client.turns() + stage.server.turns() > turns,
                    Duration.ofNanos(Math.max(0, endNs - stage.sim.world().nowNs())))) {
                return false;
            }
        }
        return true;
    }
}
