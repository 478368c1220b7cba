package dev.hawser.tests.connection;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.hawser.Connection;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.text.Units;
import dev.hawser.tests.support.Medium;
import java.time.Duration;
import java.util.Arrays;

/** Measures how long {@code close} takes on RDMA with the default deadlines, against a peer in another process. */
final class CloseTimes {
    private CloseTimes() {}

    static void main() throws Exception {
        try (Node node = Node.open(Medium.RDMA
                        .options()
                        .set(Option.IDLE_TRIM, Duration.ofSeconds(1))
                        .build());
                PeerProcess peer = new PeerProcess(Medium.RDMA)) {
            measure(peer, node, "while warming up", 50, _ -> {});
            measure(peer, node, "a healthy peer, which has ended its side too", 50, connection -> {
                connection.shutdownOutput();
                assertThat(connection.receive()).isNull();
            });
            measure(
                    peer,
                    node,
                    "a peer that keeps its end open, with a message to confirm",
                    50,
                    connection -> connection.send(new byte[64]));
            measure(peer, node, "a frozen peer, with nothing to confirm", 3, _ -> peer.freeze());
            measure(peer, node, "a frozen peer, with a message to confirm", 3, connection -> {
                peer.freeze();
                connection.send(new byte[64]);
            });
        }
    }

    private interface Preparation {
        void apply(Connection connection) throws Exception;
    }

    private static void measure(PeerProcess peer, Node node, String what, int runs, Preparation before)
            throws Exception {
        long[] times = new long[runs];
        int unconfirmed = 0;
        for (int i = 0; i < runs; i++) {
            Connection connection = peer.connect(node, null, Options.defaults(), true);
            before.apply(connection);
            long startNs = System.nanoTime();
            unconfirmed += catchThrowable(connection::close) == null ? 0 : 1;
            times[i] = System.nanoTime() - startNs;
            if (what.contains("frozen")) {
                peer.thaw();
            }
        }
        Arrays.sort(times);
        IO.println("%s: median %s, longest %s; %d of %d threw"
                .formatted(what, Units.time(times[runs / 2]), Units.time(times[runs - 1]), unconfirmed, runs));
    }
}
