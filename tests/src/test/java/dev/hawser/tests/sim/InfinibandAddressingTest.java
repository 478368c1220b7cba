package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.internal.fabric.Transition;
import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.rdma.Device;
import dev.hawser.testkit.sim.rdma.Port;
import dev.hawser.testkit.sim.rdma.Profile;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class InfinibandAddressingTest extends Simulated {
    private final Host near = sim.emptyHost("client");
    private final Host far = sim.host("server", Profile.MLX5_INFINIBAND);
    private final Device device = near.addDevice(Profile.MLX5_INFINIBAND);

    @Test
    void overIpoibThePeerIsAddressedByLidAlone() {
        near.addAddress("192.0.2.50", device.port(1), 0);
        connectOverRdma();
        assertThat(route(device).remoteLid()).isEqualTo(far.device().port(1).lid());
        assertThat(route(device).global()).isFalse();
        assertThat(route(far.device()).remoteLid()).isEqualTo(device.port(1).lid());
        assertThat(last(device, Transition.ReadyToReceive.class).mtu()).isEqualTo(4096);
    }

    @Test
    void theIpoibAddressPicksItsOwnDeviceAndPort() {
        Device second = near.addDevice(Profile.MLX5_INFINIBAND);
        Port port = second.addPort();
        near.addAddress("192.0.2.50", port, 0);
        connectOverRdma();
        assertThat(device.transitions()).isEmpty();
        assertThat(route(second).port()).isEqualTo(2);
        assertThat(route(far.device()).remoteLid()).isEqualTo(port.lid());
    }

    @Test
    void withoutIpoibTheFirstActivePortIsUsed() {
        device.port(1).down();
        device.addPort();
        near.addAddress("192.0.2.50");
        connectOverRdma();
        assertThat(route(device).port()).isEqualTo(2);
        assertThat(route(device).global()).isFalse();
    }

    @ParameterizedTest
    @CsvSource({"true, true", "true, false", "false, true", "false, false"})
    void aPortThatRequiresAGlobalHeaderGetsOneFromBothEnds(boolean onClient, boolean ipoib) {
        (onClient ? device : far.device()).port(1).requireGrh();
        if (ipoib) {
            near.addAddress("192.0.2.50", device.port(1), 0);
        } else {
            near.addAddress("192.0.2.50");
        }
        connectOverRdma();
        assertThat(List.of(route(device), route(far.device()))).allMatch(Transition.Route::global);
        assertThat(route(device).remoteGid()).isEqualTo(far.device().port(1).defaultGid());
        assertThat(route(device).remoteLid()).isEqualTo(far.device().port(1).lid());
    }

    @Test
    void thePartitionKeyIsFoundInEachEndsOwnTable() {
        near.addAddress("192.0.2.50", device.port(1), 0);
        device.port(1).partitionKeys(0xffff, 0x0042, 0x8042);
        far.device().port(1).partitionKeys(0xffff, 0x8001, 0, 0x0042);
        connectOverRdma("partition-key=66");
        assertThat(last(device, Transition.Init.class).partitionIndex()).isEqualTo(2);
        assertThat(last(far.device(), Transition.Init.class).partitionIndex()).isEqualTo(3);
    }

    @Test
    void aPartitionThatThePortIsNotInIsNamed() {
        near.addAddress("192.0.2.50", device.port(1), 0);
        startPair(near, far, Script.MIXED, "partition-key=66");
        assertThat(exchangeOverTcp()).contains("partition 0x42");
    }

    @Test
    void endsInDifferentPartitionsFallBack() {
        near.addAddress("192.0.2.50", device.port(1), 0);
        device.port(1).partitionKeys(0x8001);
        startPair(near, far, Script.MIXED);
        assertThat(exchangeOverTcp()).isNotBlank();
    }

    private void connectOverRdma(String... settings) {
        startPair(near, far, Script.MIXED, settings);
        exchangeOverRdma();
    }
}
