package dev.hawser.examples.tickets;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Node;
import dev.hawser.testkit.LeakCheck;
import dev.hawser.testkit.TestHost;
import dev.hawser.testkit.TestNetwork;
import java.time.Duration;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(LeakCheck.class)
class TicketClientTest {
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    @AutoClose
    private final TestNetwork network = TestNetwork.create();

    private final TestHost office = network.rdmaHost("office");
    private final TestHost visitor = network.rdmaHost("visitor");

    @Test
    void noTicketIsSkippedWhenRdmaFails() throws Exception {
        try (Node server = office.openNode();
                Node node = visitor.openNode();
                TicketClient client = new TicketClient(node, "office:7471")) {
            TicketServer.start(server, ":7471");
            assertThat(client.take(PATIENCE)).isEqualTo(1);
            assertThat(node.count(Counter.RDMA_BYTES_SENT)).isPositive();

            office.portDown();
            assertThat(client.take(PATIENCE)).isEqualTo(2);
            assertThat(node.count(Counter.TCP_BYTES_SENT)).isPositive();
        }
    }

    @Test
    void theClientOutlivesACrashOfTheServer() throws Exception {
        TicketServer.start(office.openNode(), ":7471");
        try (Node node = visitor.openNode();
                TicketClient client = new TicketClient(node, "office:7471")) {
            assertThat(client.take(PATIENCE)).isEqualTo(1);

            office.crash();
            assertThatThrownBy(() -> client.take(PATIENCE)).isInstanceOf(HawserException.Lost.class);

            try (Node restarted = office.openNode()) {
                TicketServer.start(restarted, ":7471");
                assertThat(client.take(PATIENCE)).isEqualTo(1);
            }
        }
    }
}
