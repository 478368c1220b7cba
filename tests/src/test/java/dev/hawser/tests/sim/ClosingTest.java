package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Options;
import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.FaultPlan;
import dev.hawser.testkit.sim.os.Hazard;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.rdma.Profile;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class ClosingTest extends Simulated {
    private static final Duration PROMPTLY = Duration.ofMillis(10);
    private static final Script FLOOD = Script.MIXED.sending(400, 40_000).fromLoop();
    private static final Script DEAF = Script.IDLE.read(Script.Reading.PAUSED);

    @Test
    void thousandsOfRefusedAndTimedOutConnectsLeaveNothing() {
        client = cluster.start(sim.host("client", Profile.MLX5), "handshake-timeout=1s");
        Host deaf = sim.host("deaf");
        Member frozen = cluster.serve(sim.host("frozen", Profile.MLX5), Script.BRIEF);
        frozen.freeze();
        List<String> addresses = List.of(deaf + ":7471", "203.0.113.9:7471", frozen.address(), "nowhere:7471");
        List<Attempt> attempts = IntStream.range(0, 4000)
                .mapToObj(i -> client.dial(addresses.get(i % 4), Options.defaults(), Script.BRIEF))
                .toList();
        sim.runFor(Duration.ofSeconds(10));
        assertThat(attempts.stream().map(attempt -> attempt.error().getClass().getSimpleName()))
                .containsOnly("Refused", "Timeout");
        assertThat(client.isAtBaseline()).isTrue();
        assertThat(client.node().count(Counter.HANDSHAKE_ERRORS)).isEqualTo(4000);
        frozen.process().thaw();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void anIdlePeerThatIsKilledIsReportedWithinASecond(boolean killClient) {
        startPair(Profile.MLX5, Script.IDLE);
        End end = connect(Script.IDLE);
        sim.runFor(Duration.ofSeconds(1));
        assertThat(end.connection.transport().rdma()).isTrue();
        End survivor = killClient ? end.peer() : end;
        (killClient ? client : server).kill();
        assertThat(timeUntil(survivor::hasEnded)).isLessThan(Duration.ofMillis(1100));
        assertThat(survivor.error()).isInstanceOf(HawserException.Lost.class);
    }

    @Test
    void peersKilledInMidBurstGiveEveryBufferBack() {
        server = cluster.serve(sim.host("server", Profile.MLX5), FLOOD.sending(100, 40_000));
        Host host = sim.host("client", Profile.RXE);
        for (int i = 1; i <= 30; i++) {
            client = cluster.start(host);
            End end = connect(FLOOD.sending(100, 40_000));
            int received = i;
            cluster.await("the burst is under way", () -> end.peer().received() >= received);
            assertThat(end.connection.transport().rdma()).isTrue();
            client.kill();
        }
        cluster.settle();
        assertThat(server.process().memory().used()).isZero();
        assertThat(server.ends()).hasSize(30).allMatch(end -> end.error() instanceof HawserException.Lost);
    }

    @Test
    void flushCompletionsThatNeverComeAreNotAwaitedForEver() {
        startPair(Profile.MLX5, Script.MIXED);
        world.rate(Hazard.LOST_FLUSH, 1);
        End end = exchangeOverRdma();
        assertThat(end.error()).isNull();
        assertThat(Duration.ofNanos(end.endedAtNs())).isLessThan(Duration.ofSeconds(1));
        assertThat(client.process().count(Kind.QUEUE_PAIR)).isZero();
    }

    @ParameterizedTest
    @ValueSource(strings = {"rdma", "tcp"})
    void closeDoesNotWaitForAPeerThatKeepsItsEndOpen(String mode) {
        startPair(Profile.MLX5, DEAF, "transport=" + mode);
        End end = connect(Script.MIXED.then(Script.Ending.CLOSE));
        assertThat(timeUntil(end::hasEnded)).isLessThan(PROMPTLY);
        assertThat(end.error()).isNull();
        sim.runFor(Duration.ofSeconds(10));
        end.peer().resume();
        cluster.awaitEnd(end);
        assertThat(end.peer().received()).isEqualTo(Script.MIXED.messages());
    }

    @ParameterizedTest
    @ValueSource(strings = {"rdma", "tcp"})
    void closeGivesUpOnAFrozenPeerAtItsDeadlineAndSaysSo(String mode) {
        startPair(Profile.MLX5, Script.IDLE, "transport=" + mode, "close-timeout=1s");
        End end = connect(Script.BRIEF.thinking(Duration.ofMillis(50)).then(Script.Ending.CLOSE));
        server.freeze();
        assertThat(timeUntil(end::hasEnded)).isBetween(Duration.ofSeconds(1), Duration.ofMillis(1200));
        assertThat(end.error()).isNotNull();
        server.process().thaw();
    }

    @ParameterizedTest
    @MethodSource("dev.hawser.testkit.sim.rdma.Profile#all")
    void bothEndsClosingTogetherBothSucceed(Profile profile) {
        Script chat = Script.BRIEF.then(Script.Ending.HOLD);
        startPair(profile, chat);
        for (int lagNs = 0; lagNs < 60_000; lagNs += 3_000) {
            End end = connect(chat);
            cluster.await("all has arrived", () -> end.received() + end.peer().received() == 6);
            assertThat(end.rails()).isOne();
            end.close();
            sim.runFor(Duration.ofNanos(lagNs));
            end.peer().close();
            assertThat(timeUntil(() -> end.isOver() && end.peer().isOver())).isLessThan(PROMPTLY);
            assertThat(end.error()).isNull();
            assertThat(end.peer().error()).isNull();
        }
    }

    @Test
    void closingAgainFromAnyThreadChangesNothing() {
        startPair(Profile.MLX5, Script.IDLE);
        End end = connect(Script.MIXED.then(Script.Ending.HOLD));
        cluster.await("all is sent", () -> end.sent() == Script.MIXED.messages());
        model.onOutcome(end, end.connection.flushAsync(), (_, _) -> end.close());
        cluster.await("it has ended", () -> {
            end.close();
            return end.hasEnded();
        });
        end.close();
        end.connection.abort();
        cluster.awaitEnd(end);
        assertThat(end.connection.closed()).isCompleted();
        assertThat(end.peer().received()).isEqualTo(Script.MIXED.messages());
        assertThat(client.node().count(Counter.CONNECTIONS_CLOSED)).isOne();
    }

    @Test
    void closingANodeEndsEverythingThatWaitsOnIt() {
        startPair(Profile.MLX5, DEAF, "window=1 KiB");
        End end = connect(Script.MIXED.sending(40, 2000).then(Script.Ending.HOLD));
        sim.runFor(PROMPTLY);
        model.broken();
        List<CompletableFuture<?>> waiting = List.of(
                end.connection.flushAsync(),
                end.connection.inputEnded(),
                end.connection.callAsync(new byte[0], Duration.ofHours(1)),
                client.dial("203.0.113.9:7471", Options.defaults(), Script.BRIEF).future);
        sim.runFor(PROMPTLY);
        assertThat(waiting).noneMatch(CompletableFuture::isDone);
        client.close();
        cluster.await("the node closes", client::isClosed);
        assertThat(waiting).allMatch(future -> future.exceptionNow() instanceof HawserException);
    }

    @ParameterizedTest
    @EnumSource(
            names = {
                "ALLOCATE",
                "WATCH",
                "OPEN_DEVICE",
                "ALLOCATE_DOMAIN",
                "CREATE_CHANNEL",
                "CREATE_COMPLETION_QUEUE",
                "CREATE_QUEUE_PAIR",
                "REGISTER"
            })
    void aPeerWhoseAcceptRunsOutOfSomethingIsRefusedAndTheNextConnects(Call call) {
        startPair(Profile.MLX5, Script.MIXED, "transport=rdma");
        sim.runFor(PROMPTLY);
        server.process().faults(FaultPlan.always(call));
        long startNs = world.nowNs();
        cluster.refusal(client, server);
        assertThat(Duration.ofNanos(world.nowNs() - startNs)).isLessThan(PROMPTLY);
        server.process().faults(FaultPlan.NONE);
        exchangeOverRdma();
    }

    @Test
    void aListenerWithoutDescriptorsRestsAndThenServesAgain() {
        startPair(Profile.MLX5, Script.MIXED);
        server.process().descriptors().set(server.process().descriptors().used());
        assertThat(cluster.refusal(client, server)).isInstanceOf(HawserException.Timeout.class);
        assertThat(server.turns()).isLessThan(1000);
        server.process().descriptors().set(Long.MAX_VALUE);
        exchangeOverRdma();
    }

    @Test
    void aConnectionThatNobodyAcceptedNeverSeemsToEndCleanly() {
        startPair(sim.host("client"), sim.host("server"), Script.IDLE);
        for (int lagNs = 0; lagNs < 200_000; lagNs += 500) {
            Attempt attempt = client.dial(server, Script.IDLE);
            sim.runFor(Duration.ofNanos(lagNs));
            server.closeListener();
            sim.runFor(PROMPTLY);
            if (attempt.end() != null && attempt.end().peer() == null) {
                assertThat(attempt.end().error()).isInstanceOf(HawserException.Lost.class);
            }
            server.listen(() -> Script.IDLE);
        }
        assertThat(client.ends()).anyMatch(end -> end.peer() == null).anyMatch(end -> end.peer() != null);
    }

    @Test
    void aListenerClosedAfterAnyTurnOfAHandshakeFreesItsPortPromptly() {
        startPair(Profile.MLX5, Script.BRIEF);
        for (int turns = 0; turns < 30; turns++) {
            long until = client.turns() + server.turns() + turns;
            Attempt attempt = client.dial(server, Script.BRIEF);
            cluster.await("that turn", () -> client.turns() + server.turns() >= until);
            server.closeListener();
            assertThat(timeUntil(server::listenerIsClosed)).isLessThan(PROMPTLY);
            server.listen(() -> Script.BRIEF);
            assertThat(timeUntil(attempt::isOver)).isLessThan(PROMPTLY);
            cluster.settle();
        }
    }
}
