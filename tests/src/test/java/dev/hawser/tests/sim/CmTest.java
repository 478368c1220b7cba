package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Counter;
import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.testkit.sim.os.Hazard;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.os.Machine;
import dev.hawser.testkit.sim.rdma.Device;
import dev.hawser.testkit.sim.rdma.Profile;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class CmTest extends Simulated {
    private static final String CM = "setup=cm";
    private static final Script STEADY = Script.MIXED.sending(600, 2_000).thinking(Duration.ofMillis(300));

    static List<Profile> flavours() {
        return List.of(Profile.MLX5, Profile.MLX5_INFINIBAND, Profile.RXE, Profile.SIW);
    }

    @ParameterizedTest
    @MethodSource("dev.hawser.testkit.sim.rdma.Profile#all")
    void everyDeviceCarriesDataAndNoListenerOutlivesTheSetUp(Profile profile) {
        startPair(profile, Script.MIXED.then(Script.Ending.HOLD), CM);
        End end = connect(Script.MIXED);

        assertThat(server.process().counts()).containsEntry(Kind.CM_ID, 1).doesNotContainKey(Kind.CM_LISTENER);
        end.peer().resume();
        cluster.awaitEnd(end);
        cluster.assertCarried(end, true);
    }

    @Test
    void theTrafficClassAndTheTimeoutsApply() {
        startPair(Profile.MLX5, Script.MIXED, CM, "traffic-class=104", "ack-timeout=14", "retry-count=3", "mtu=512");
        exchangeOverRdma();

        for (Device device : List.of(client.host.device(), server.host.device())) {
            assertThat(route(device).trafficClass()).isEqualTo(104);
            assertThat(last(device, Transition.ReadyToReceive.class).mtu()).isEqualTo(512);
            assertThat(last(device, Transition.ReadyToSend.class))
                    .returns(14, Transition.ReadyToSend::ackTimeout)
                    .returns(3, Transition.ReadyToSend::retryCount);
        }
    }

    @ParameterizedTest
    @MethodSource("flavours")
    void everyStepWhoseEventNeverComesEndsByHawsersOwnDeadline(Profile profile) {
        startPair(profile, Script.BRIEF, CM);
        CmEvent.Kind answer = profile.equals(Profile.SIW) ? CmEvent.Kind.ESTABLISHED : CmEvent.Kind.CONNECT_RESPONSE;
        for (CmEvent.Kind lost : List.of(
                CmEvent.Kind.ADDR_RESOLVED, CmEvent.Kind.ROUTE_RESOLVED, CmEvent.Kind.CONNECT_REQUEST, answer)) {
            model.rdmaBroken();
            lose(kind -> kind == lost);
            Attempt attempt = client.dial(server, Script.BRIEF);

            assertThat(timeUntil(attempt::isOver)).isLessThan(Duration.ofMillis(3100));
            assertThat(attempt.end().connection.transport().fallbackReason())
                    .hasValueSatisfying(reason -> assertThat(reason).contains("within 3 s"));
            cluster.settle();
        }
    }

    @ParameterizedTest
    @MethodSource("flavours")
    void dataThatComesBeforeEstablishedOrWithoutItIsDeliveredInOrder(Profile profile) {
        startPair(profile, Script.MIXED.fromLoop(), CM);
        server.host.device().loseCmEvents(kind -> kind == CmEvent.Kind.ESTABLISHED);

        exchangeOverRdma();
    }

    @ParameterizedTest
    @MethodSource("flavours")
    void repeatedRequestsAndFinalEventsInAnyOrderHarmNothing(Profile profile) {
        startPair(profile, Script.BRIEF, CM);
        world.rate(Hazard.REPEATED_EVENT, 1);
        world.rate(Hazard.LOST_CM_EVENT, 0.5);
        world.rate(Hazard.DELAY, 0.2);

        List<Attempt> attempts = IntStream.range(0, 20)
                .mapToObj(_ -> client.dial(server, Script.BRIEF))
                .toList();
        cluster.settle();

        attempts.forEach(attempt -> cluster.assertCarried(attempt.end(), true));
    }

    @ParameterizedTest
    @MethodSource("flavours")
    void aCloseNeedsNoDisconnectEventAndNoPeer(Profile profile) {
        startPair(profile, Script.IDLE, CM);
        lose(kind -> kind == CmEvent.Kind.DISCONNECTED);
        End end = connect(Script.IDLE);
        assertThat(end.rails()).isOne();
        server.freeze();
        client.host.partition(server.host, Machine.Traffic.RDMA);

        end.close();

        assertThat(timeUntil(end::hasEnded)).isLessThan(Duration.ofMillis(1600));
        assertThat(client.process().counts()).doesNotContainKeys(Kind.CM_ID, Kind.QUEUE_PAIR);
        server.process().thaw();
        client.host.heal(server.host);
    }

    @Test
    void bothEndsMayCloseTogetherOnIwarp() {
        startPair(Profile.SIW, Script.IDLE);
        for (int gapNs = 0; gapNs < 60_000; gapNs += 2_000) {
            End end = connect(Script.IDLE);
            assertThat(end.rails()).isOne();
            end.close();
            end.peer().later(gapNs, end.peer()::close);

            assertThat(timeUntil(() -> end.hasEnded() && end.peer().hasEnded())).isLessThan(Duration.ofMillis(100));
            assertThat(end.error()).isNull();
            assertThat(end.peer().error()).isNull();
        }
    }

    @Test
    void aConnectThatBlocksHoldsUpNeitherTheLoopNorTheClose() {
        startPair(Profile.SIW, Script.BRIEF);
        model.rdmaBroken();
        client.host.partition(server.host, Machine.Traffic.RDMA);
        assertThat(exchangeOverTcp()).contains("iWARP");
        assertThat(client.process().count(Kind.CM_ID)).isPositive();

        client.close();

        assertThat(timeUntil(client::isClosed)).isLessThan(Duration.ofSeconds(1));
        assertThat(timeUntil(() -> client.process().counts().isEmpty())).isGreaterThan(Duration.ofSeconds(60));
    }

    @ParameterizedTest
    @MethodSource("flavours")
    void aRequestThatComesLateIsRefusedWhileALaterOneIsAccepted(Profile profile) {
        startPair(profile, STEADY, CM);
        model.rdmaBroken();
        client.host.partition(server.host, Machine.Traffic.RDMA);
        End end = connect(STEADY);
        cluster.await("the first attempt is over", () -> server.process().count(Kind.CM_LISTENER) == 0);
        cluster.await("the next attempt listens", () -> server.process().count(Kind.CM_LISTENER) == 1);
        int[] requests = {0};
        server.host.device().loseCmEvents(kind -> {
            requests[0] += kind == CmEvent.Kind.CONNECT_REQUEST ? 1 : 0;
            return false;
        });

        // Its own request is held back until the first attempt's, which the kernel still repeats, has come.
        client.process().freeze();
        client.host.heal(server.host);
        sim.runFor(Duration.ofMillis(1100));
        assertThat(server.process().counts()).containsEntry(Kind.CM_LISTENER, 1).doesNotContainKey(Kind.CM_ID);
        client.process().thaw();
        sim.runFor(Duration.ofSeconds(1));

        assertThat(requests[0]).isEqualTo(2);
        assertThat(end.rails()).isOne();
        assertThat(server.process().counts()).containsEntry(Kind.CM_ID, 1).doesNotContainKey(Kind.CM_LISTENER);
    }

    @ParameterizedTest
    @ValueSource(strings = {"auto", "rdma"})
    void aConnectRejectedAsStaleAfterAPowerLossIsTriedAgain(String mode) {
        startPair(Profile.MLX5, Script.IDLE, CM, "transport=" + mode);
        connect(Script.IDLE);
        client.host.cut(0);
        client.kill();
        sim.runFor(Duration.ofMillis(1));
        client.host.machine().dropWaitingPackets();
        client.host.mend(0);
        client = cluster.restart(client);
        model.calm();
        List<CmEvent.Kind> seen = new ArrayList<>();
        client.host.device().loseCmEvents(kind -> !seen.add(kind));

        End fresh = connect(Script.IDLE);

        assertThat(seen).containsSubsequence(CmEvent.Kind.REJECTED, CmEvent.Kind.CONNECT_RESPONSE);
        assertThat(fresh.rails()).isOne();
    }

    @ParameterizedTest
    @MethodSource("flavours")
    void aRemovedDeviceIsLetGoAndItsSuccessorUsed(Profile profile) {
        startPair(profile, STEADY, CM);
        End end = connect(STEADY);
        model.rdmaBroken();

        server.host.device().remove();

        assertThat(timeUntil(() -> end.connection.count(Counter.TCP_BYTES_SENT) > 0))
                .isLessThan(Duration.ofSeconds(5));
        sim.runFor(Duration.ofSeconds(7));
        assertThat(server.process().counts()).doesNotContainKeys(Kind.CONTEXT, Kind.CM_ID, Kind.CM_LISTENER);
        server.host.replaceDevice();
        assertThat(timeUntil(() -> end.rails() == 1)).isLessThan(Duration.ofSeconds(10));
    }

    private void lose(Predicate<CmEvent.Kind> which) {
        client.host.device().loseCmEvents(which);
        server.host.device().loseCmEvents(which);
    }
}
