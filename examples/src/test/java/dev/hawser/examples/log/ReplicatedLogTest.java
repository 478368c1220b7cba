package dev.hawser.examples.log;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Counter;
import dev.hawser.Node;
import dev.hawser.Peer;
import dev.hawser.testkit.LeakCheck;
import dev.hawser.testkit.TestHost;
import dev.hawser.testkit.TestNetwork;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(LeakCheck.class)
class ReplicatedLogTest {
    @AutoClose
    private final TestNetwork network = TestNetwork.create();

    private final TestHost east = network.rdmaHost("east");
    private final TestHost west = network.rdmaHost("west");
    private final List<byte[]> written = new ArrayList<>();

    private static Peer.Route route(TestHost from, TestHost to) {
        return new Peer.Route(from.address() + ":7789", to.address() + ":7789");
    }

    private void replicate(Leader leader, Follower follower) throws InterruptedException {
        for (int i = 0; i < 200; i++) {
            written.add(("entry " + written.size()).getBytes(StandardCharsets.UTF_8));
            leader.append(written.getLast());
        }
        for (int waited = 0; follower.entries().size() < written.size() && waited < 3000; waited++) {
            Thread.sleep(10);
        }
        assertThat(follower.entries()).containsExactlyElementsOf(written);
    }

    @Test
    void theLogKeepsGoingThroughAFailoverAndReachesANewFollower() throws Exception {
        try (Node eastNode = east.openNode();
                Node westNode = west.openNode();
                Leader leader = new Leader(eastNode, route(east, west))) {
            try (Follower follower = new Follower(westNode, route(west, east))) {
                replicate(leader, follower);
                assertThat(eastNode.count(Counter.RDMA_BYTES_SENT)).isPositive();
                assertThat(eastNode.count(Counter.TCP_BYTES_SENT)).isZero();

                network.blockRdma(east, west);
                replicate(leader, follower);
                assertThat(eastNode.count(Counter.TCP_BYTES_SENT)).isPositive();
                assertThat(eastNode.count(Counter.CONNECTIONS_OPENED)).isEqualTo(1);
            }
            network.heal();
            try (Follower replacement = new Follower(westNode, route(west, east))) {
                replicate(leader, replacement);
            }
        }
    }
}
