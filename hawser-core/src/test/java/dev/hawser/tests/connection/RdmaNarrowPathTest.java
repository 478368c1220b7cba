package dev.hawser.tests.connection;

import static dev.hawser.tests.support.Medium.RDMA;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Counter;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.tests.support.Guest;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Rig;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The guest's ports take jumbo frames, and here the way between them does not. */
@Tag(Rig.RDMA)
@Tag(Rig.GUEST)
@Tag(Rig.ROCE)
class RdmaNarrowPathTest {
    /** The device gives up on each lost probe soon, so that the patient deadlines are not waited out. */
    private static final Options OPTIONS =
            RDMA.options().set(Option.RETRY_COUNT, 2).build();

    @Test
    void aSwitchThatDropsJumboPacketsLeadsToASmallerMtu() throws Exception {
        try (Guest.Fault _ = dropping(1500)) {
            assertSettlesOnRdma();
        }
    }

    @Test
    void soDoesARouteWithASmallerMtu() throws Exception {
        try (Guest.Fault _ = Guest.change(
                "for i in 0 1; do ip route replace 10.77.0.$((2 - i)) dev veth$i table 1$i mtu 1500; done",
                "wire-up")) {
            assertSettlesOnRdma();
        }
    }

    @Test
    void withNoMtuThatCrossesTheReasonForTcpNamesIt() throws Exception {
        try (Guest.Fault _ = dropping(200)) {
            Pair pair = new Pair(RDMA, OPTIONS);
            try {
                Pair.exchange(pair.client, pair.server);
                Medium.TCP.assertCarried(pair.client);
                assertThat(pair.client.transport().fallbackReason().orElseThrow())
                        .contains("MTU of 256");
            } finally {
                pair.closeNodes();
            }
        }
    }

    private static void assertSettlesOnRdma() throws Exception {
        byte[] large = new byte[20_000];
        new Random(1).nextBytes(large);
        try (Pair pair = new Pair(RDMA, OPTIONS)) {
            pair.client.send(large);
            pair.server.send(Pair.next(pair.server));
            assertThat(Pair.next(pair.client)).isEqualTo(large);
            assertThat(pair.client.transport().detail()).contains("MTU limited to 1024");
            assertThat(pair.client.count(Counter.FAILOVERS)).isZero();
        }
    }

    /** Queue pair 1 is spared, since RDMA-CM's own packets have about 300 bytes. */
    private static Guest.Fault dropping(int aboveBytes) {
        String unpacked =
                "PATH+=:$HAWSER_TEST_CEPH/usr/sbin; export LD_LIBRARY_PATH=$HAWSER_TEST_CEPH/usr/lib/$(uname -m)-linux-gnu; ";
        return Guest.change(unpacked + """
                nft add table ip narrow
                nft add chain ip narrow in '{ type filter hook prerouting priority 0; }'
                nft add rule ip narrow in udp dport 4791 @th,104,24 != 1 meta length gt %d drop""".formatted(aboveBytes), unpacked + "nft delete table ip narrow");
    }
}
