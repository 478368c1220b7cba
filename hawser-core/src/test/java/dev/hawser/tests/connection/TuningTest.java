package dev.hawser.tests.connection;

import static dev.hawser.tests.support.Medium.RDMA;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.tests.support.Guest;
import dev.hawser.tests.support.Rig;
import java.time.Duration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The options for the device reach the wire, with either set-up. Soft-iWARP ignores them. */
@Tag(Rig.RDMA)
@Tag(Rig.GUEST)
@Tag(Rig.ROCE)
class TuningTest {
    private static final int ROUNDS = 20;

    @Test
    void packetsCarryTheTrafficClassInBothDirections() throws Exception {
        try (Guest.Fault _ = Guest.change("""
                        for v in veth0 veth1; do
                          tc qdisc add dev $v clsact
                          tc filter add dev $v ingress protocol ip u32 match ip tos 104 0xfc action pass
                        done""", "for v in veth0 veth1; do tc qdisc del dev $v clsact; done");
                Pair pair = new Pair(
                        RDMA, RDMA.options().set(Option.TRAFFIC_CLASS, 104).build())) {
            for (int i = 0; i < ROUNDS; i++) {
                Pair.exchange(pair.client, pair.server);
            }
            String packets = Rig.shell(
                    "for v in veth0 veth1; do tc -s filter show dev $v ingress; done | awk '/Sent/ {print $4}'");
            assertThat(packets.lines().map(Integer::valueOf)).hasSize(2).allMatch(count -> count >= ROUNDS);
        }
    }

    /** RDMA-CM's own timeout is over 2 s a try, with which the path-timeout would be the first to notice. */
    @Test
    void theAckTimeoutDecidesWhenASendFails() throws Exception {
        Options options = RDMA.options()
                .set(Option.ACK_TIMEOUT, 15)
                .set(Option.PATH_TIMEOUT, Duration.ofSeconds(4))
                .build();
        Pair pair = new Pair(RDMA, options);
        try (Guest.Fault _ = Guest.roceBlocked()) {
            Pair.exchange(pair.client, pair.server);
            assertThat(pair.client.transport().fallbackReason().orElseThrow()).contains("transport retries exceeded");
        } finally {
            pair.closeNodes();
        }
    }
}
