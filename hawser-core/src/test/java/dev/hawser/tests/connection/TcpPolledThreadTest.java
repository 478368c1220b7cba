package dev.hawser.tests.connection;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.Connection;
import dev.hawser.Listener;
import dev.hawser.Message;
import dev.hawser.Node;
import dev.hawser.Options;
import dev.hawser.PolledNode;
import dev.hawser.tests.support.Jobs;
import dev.hawser.tests.support.Medium;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** What a polling thread does between its polls. */
class TcpPolledThreadTest {
    private static final Options OPTIONS = Medium.TCP.options().build();

    @Test
    void itStillMayNotBlockOnceAnotherOfItsNodesHasClosed() throws Exception {
        try (Node server = Node.open(OPTIONS);
                PolledNode first = Node.openPolled(OPTIONS)) {
            Connection connection = first.connect(Pair.address(server.listen("127.0.0.1:0")));
            var _ = first.poll();
            try (PolledNode second = Node.openPolled(OPTIONS)) {
                var _ = second.poll();
            }
            assertThatThrownBy(() -> connection.receive(Duration.ofMillis(1)))
                    .isInstanceOf(IllegalStateException.class);
        }
    }

    @Test
    void aCallsTimeStartsWhenItIsMadeHoweverLongAgoTheLastPollWas() throws Exception {
        Duration timeout = Duration.ofMillis(300);
        try (Node server = Node.open(OPTIONS);
                PolledNode node = Node.openPolled(OPTIONS)) {
            Listener silent = server.listen("127.0.0.1:0");
            Connection connection = node.connect(Pair.address(silent));
            var _ = node.poll();
            var _ = connection.callAsync(new byte[1], timeout);
            Thread.sleep(timeout);

            long startNs = System.nanoTime();
            CompletableFuture<Message> reply = connection.callAsync(new byte[1], timeout);
            while (!reply.isDone()) {
                var _ = node.poll(timeout);
            }
            assertThat(System.nanoTime() - startNs).isGreaterThanOrEqualTo(timeout.toNanos());
            assertThat(Jobs.failureOf(reply)).hasMessageContaining("no reply came");
        }
    }
}
