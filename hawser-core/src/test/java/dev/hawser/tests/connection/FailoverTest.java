package dev.hawser.tests.connection;

import static dev.hawser.tests.support.Medium.RDMA;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.text.Units;
import dev.hawser.tests.support.Baseline;
import dev.hawser.tests.support.Guest;
import dev.hawser.tests.support.Ledger;
import dev.hawser.tests.support.Rig;
import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A checked stream goes on through faults of a kernel device, and returns to RDMA after each. */
@Tag(Rig.RDMA)
@Tag(Rig.GUEST)
class FailoverTest {
    private static Options.Builder options() {
        return RDMA.options()
                .set(Option.UPGRADE_TIMEOUT, Option.UPGRADE_TIMEOUT.defaultValue())
                .set(Option.PEER_TIMEOUT, Pair.PATIENCE);
    }

    private static void awaitRdma(Pair pair, Traffic traffic, int rails) {
        Rig.await(
                "RDMA",
                () -> List.of(pair.client, pair.server).stream()
                        .map(Connection::transport)
                        .allMatch(transport ->
                                transport.rdma() && transport.detail().split(" and ", -1).length == rails));
        long before = pair.client.count(Counter.RDMA_BYTES_RECEIVED);
        traffic.awaitProgress();
        assertThat(pair.client.count(Counter.RDMA_BYTES_RECEIVED)).isGreaterThan(before);
    }

    private static void survives(String name, Supplier<Guest.Fault> fault, boolean tcpWorks) throws Exception {
        Baseline baseline = new Baseline(RDMA);
        Pair pair = new Pair(RDMA, options().build());
        try (Traffic traffic = new Traffic(pair.client, pair.server)) {
            awaitRdma(pair, traffic, 1);
            long resumedNs;
            try (Guest.Fault _ = fault.get()) {
                long startNs = System.nanoTime();
                Rig.await(
                        "failover",
                        () -> !pair.server.transport().rdma()
                                && !pair.client.transport().rdma());
                resumedNs = System.nanoTime() - startNs;
                if (tcpWorks) {
                    traffic.awaitProgress();
                    assertThat(pair.client.count(Counter.TCP_BYTES_RECEIVED)).isPositive();
                }
            }
            long repairedNs = System.nanoTime();
            awaitRdma(pair, traffic, 1);
            IO.println(name + ": off RDMA after " + Units.time(resumedNs) + ", back "
                    + Units.time(System.nanoTime() - repairedNs) + " after the repair");
            assertThat(pair.client.count(Counter.FAILOVERS)).isPositive();
        } finally {
            pair.closeNodes();
        }
        baseline.assertRestored();
    }

    @Test
    @Tag(Rig.ROCE)
    void aStreamSurvivesRoceBeingBlockedAndUnblocked() throws Exception {
        survives("RoCE blocked", Guest::roceBlocked, true);
    }

    @Test
    @Tag(Rig.ROCE)
    @Tag(Rig.PORT_DOWN)
    void aStreamSurvivesItsPortGoingDownAndUp() throws Exception {
        survives("port down", Guest::portDown, false);
    }

    @Test
    void aStreamSurvivesItsDeviceBeingRemovedAndAdded() throws Exception {
        survives("device removed", Guest::deviceRemoved, true);
    }

    /** The second rail runs within a third device, so it does not depend on the wire. */
    @Test
    @Tag(Rig.PORT_DOWN)
    void twoRailsShareTheLoadAndEitherMayDieEvenWithTheTcpSocket() throws Exception {
        String device = Rig.driver() + 2;
        try (Guest.Fault _ = Guest.change(
                "ip link add veth2 mtu 4200 type veth peer name veth3 mtu 4200 && ip addr add 10.77.1.1/24 dev veth2 && ip link set veth2 up && ip link set veth3 up && rdma link add %s type %s netdev veth2"
                        .formatted(device, Rig.driver()),
                "rdma link del " + device + "; ip link del veth2")) {
            Pair pair = new Pair(
                    RDMA,
                    options()
                            .set(Option.RDMA_ADDRESS, Rig.clientAddress() + ",10.77.1.1")
                            .build(),
                    options()
                            .set(Option.RDMA_ADDRESS, Rig.serverAddress() + ",10.77.1.1")
                            .build());
            try (Traffic traffic = new Traffic(pair.client, pair.server)) {
                awaitRdma(pair, traffic, 2);
                long tcpBefore = pair.client.count(Counter.TCP_BYTES_SENT);
                try (Guest.Fault _ = Guest.portDown()) {
                    awaitRdma(pair, traffic, 1);
                    assertThat(pair.client.transport().detail()).contains(device);
                    Rig.await(
                            "the socket to be given up",
                            () -> !Ledger.kinds(pair.clientNode).contains("tcp-path"));
                }
                awaitRdma(pair, traffic, 2);
                Rig.await("a new socket", () -> Ledger.kinds(pair.clientNode).contains("tcp-path"));
                try (Guest.Fault _ = Guest.change(
                        "rdma link del " + device,
                        "rdma link add %s type %s netdev veth2".formatted(device, Rig.driver()))) {
                    awaitRdma(pair, traffic, 1);
                    assertThat(pair.client.transport().detail()).contains(Rig.clientDevice());
                }
                assertThat(pair.client.count(Counter.TCP_BYTES_SENT)).isEqualTo(tcpBefore);
            } finally {
                pair.closeNodes();
            }
        }
    }
}
