package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.os.Machine;
import dev.hawser.testkit.sim.rdma.Device;
import dev.hawser.testkit.sim.rdma.Port;
import dev.hawser.testkit.sim.rdma.Profile;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class LivenessTest extends Simulated {
    private static final Script STEADY = Script.MIXED.sending(1000, 20_000).thinking(Duration.ofSeconds(1));

    @Test
    void pathsThatNeverCarryAnythingAreRetriedLessAndLessOften() {
        startPair(Profile.MLX5, Script.IDLE);
        End end = connect(Script.IDLE);
        model.rdmaBroken();
        client.host.partition(server.host, Machine.Traffic.RDMA);
        assertGapsBetweenAttemptsGrow(() -> {});
        assertThat(end.hasEnded()).isFalse();
        client.host.heal(server.host);
    }

    @Test
    void pathsThatFailAsSoonAsTheyAreUpAreRetriedLessAndLessOften() {
        startPair(Profile.MLX5, Script.IDLE);
        End end = connect(Script.IDLE);
        model.rdmaBroken();
        assertGapsBetweenAttemptsGrow(() -> {
            cluster.await("the path is up", () -> end.connection.transport().rdma());
            client.host.device().breakQueuePairs();
        });
        assertThat(end.hasEnded()).isFalse();
    }

    private void assertGapsBetweenAttemptsGrow(Runnable spoil) {
        Device device = client.host.device();
        List<Duration> gaps = new ArrayList<>();
        for (int i = 0; i < 6; i++) {
            spoil.run();
            long before = attempts(device);
            gaps.add(timeUntil(() -> attempts(device) > before));
        }
        assertThat(gaps.get(3)).isGreaterThan(gaps.get(1));
        assertThat(gaps.get(5))
                .isGreaterThan(gaps.get(3))
                .isGreaterThan(gaps.get(1).multipliedBy(2));
    }

    private static long attempts(Device device) {
        return device.transitions().stream()
                .filter(Transition.Init.class::isInstance)
                .count();
    }

    @Test
    void aHostBackFromPowerLossConnectsWhileItsOldConnectionStillLingers() {
        startPair(
                Profile.MLX5,
                STEADY.sending(40, 1000).thinking(Duration.ofMillis(1)).then(Script.Ending.HOLD));
        End stale = connect(Script.IDLE).peer();
        client.host.partition(server.host, Machine.Traffic.TCP);
        client.kill();
        sim.runFor(Duration.ofMillis(100));
        client.host.heal(server.host);
        client = cluster.restart(client);
        model.calm();
        // The new queue pair has the old one's number, and the server's old one is still sending to it.
        End fresh = connect(Script.MIXED);
        assertThat(stale.hasEnded()).isFalse();
        sim.runFor(Duration.ofSeconds(5));
        fresh.peer().resume();
        cluster.awaitEnd(fresh);
        cluster.assertCarried(fresh, true);
        assertThat(stale.error()).isInstanceOf(HawserException.Lost.class);
    }

    @ParameterizedTest
    @ValueSource(strings = {"auto", "rdma", "tcp"})
    void heartbeatsFindAnIdleConnectionThatIsBlackHoled(String mode) {
        startPair(Profile.RXE, Script.IDLE, "transport=" + mode);
        End end = connect(Script.IDLE);
        sim.runFor(Duration.ofMinutes(1));
        assertThat(end.hasEnded()).isFalse();
        model.broken();
        client.host.partition(server.host, Machine.Traffic.RDMA);
        client.host.partition(server.host, Machine.Traffic.TCP);
        assertThat(timeUntil(() -> end.hasEnded() && end.peer().hasEnded())).isLessThan(Duration.ofSeconds(21));
        assertThat(List.of(end.error(), end.peer().error())).hasOnlyElementsOfType(HawserException.Lost.class);
    }

    @Test
    void anIdleNodeSleepsBetweenHeartbeats() {
        startPair(Profile.MLX5, Script.IDLE);
        connect(Script.IDLE);
        sim.runFor(Duration.ofSeconds(30));
        long before = server.turns();
        sim.runFor(Duration.ofSeconds(100));
        assertThat(server.turns() - before).isLessThan(400);
    }

    @ParameterizedTest
    @MethodSource("dev.hawser.tests.sim.DevicesTest#directlyConnected")
    void aDeviceRemovedUnderLoadIsLetGoAndItsSuccessorUsed(Profile profile) {
        startPair(profile, STEADY);
        End end = connect(STEADY);
        sim.runFor(Duration.ofSeconds(3));
        model.rdmaBroken();
        server.host.device().remove();
        assertThat(timeUntil(() -> server.process().count(Kind.CONTEXT) == 0)).isLessThan(Duration.ofSeconds(10));
        assertThat(server.process().pinned().used()).isZero();
        sim.runFor(Duration.ofSeconds(10));
        assertReturnsToRdma(end, server.host.replaceDevice().port(1));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void dataMovesToTcpAndBackWithoutLoss(boolean portReportsIt) {
        startPair(Profile.MLX5, STEADY);
        End end = connect(STEADY);
        Port port = server.host.device().port(1);
        sim.runFor(Duration.ofSeconds(3));
        model.rdmaBroken();
        if (portReportsIt) {
            port.down();
        } else {
            client.host.partition(server.host, Machine.Traffic.RDMA);
        }
        assertThat(timeUntil(() -> end.connection.count(Counter.TCP_BYTES_SENT) > 0))
                .isLessThan(Duration.ofSeconds(4));
        assertThat(end.connection.transport().fallbackReason()).isPresent();
        sim.runFor(Duration.ofSeconds(10));
        port.up();
        client.host.heal(server.host);
        assertReturnsToRdma(end, port);
    }

    @Test
    void aConnectionThatRequiresRdmaNeverSendsDataOverTcp() {
        startPair(Profile.MLX5, STEADY, "transport=rdma");
        End end = connect(STEADY);
        sim.runFor(Duration.ofSeconds(3));
        model.rdmaBroken();
        client.host.partition(server.host, Machine.Traffic.RDMA);
        assertThat(timeUntil(end::hasEnded)).isLessThan(Duration.ofSeconds(21));
        assertThat(end.error()).isNotNull();
        assertThat(end.connection.count(Counter.TCP_BYTES_SENT)).isZero();
    }

    private void assertReturnsToRdma(End end, Port port) {
        long before = port.bytesReceived();
        cluster.awaitEnd(end);
        assertThat(end.error()).isNull();
        assertThat(end.connection.transport().rdma()).isTrue();
        assertThat(port.bytesReceived() - before).isGreaterThan(100_000);
        assertThat(List.of(end.received(), end.peer().received())).containsOnly(STEADY.messages());
    }
}
