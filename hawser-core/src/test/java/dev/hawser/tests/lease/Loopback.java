package dev.hawser.tests.lease;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.Listener;
import dev.hawser.Message;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.TransportMode;
import java.time.Duration;

/** A node that grants leases, and a second one that echoes, over TCP. Closing it checks that nothing is left. */
final class Loopback implements AutoCloseable {
    static final Duration PATIENCE = Duration.ofSeconds(60);
    static final Duration HOUR = Duration.ofHours(1);

    final Node node;
    final Node other;
    private final Listener echo;

    Loopback(Duration closeTimeout) throws Exception {
        node = Node.open(options(closeTimeout));
        other = Node.open(options(closeTimeout));
        echo = other.listen("127.0.0.1:0");
        echo.onAccept(connection -> connection.onMessage(connection::send));
    }

    /** Two loops, so that a lease and its items are not always on the same one. */
    static Options options(Duration closeTimeout) {
        return Options.builder()
                .set(Option.TRANSPORT, TransportMode.TCP)
                .set(Option.LOOPS, 2)
                .set(Option.CLOSE_TIMEOUT, closeTimeout)
                .build();
    }

    static void assertEchoes(Connection connection) throws Exception {
        connection.send(new byte[] {7});
        try (Message reply = connection.receive(PATIENCE)) {
            assertThat(reply.toByteArray()).containsExactly(7);
        }
    }

    Connection connect() throws Exception {
        return node.connect("127.0.0.1:" + echo.address().getPort());
    }

    @Override
    public void close() {
        node.close();
        other.close();
        assertThat(node.resources()).isEmpty();
    }
}
