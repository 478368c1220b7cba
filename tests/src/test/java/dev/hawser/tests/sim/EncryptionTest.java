package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Transport;
import dev.hawser.TransportMode;
import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.os.Machine;
import dev.hawser.testkit.sim.rdma.Profile;
import dev.hawser.tests.support.Authority;
import dev.hawser.tests.support.Noise;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The simulator renews keys after a few frames, and fails a run in which a key or a nonce repeats. */
class EncryptionTest extends Simulated {
    private static final Script STEADY = Script.MIXED.sending(3000, 100_000).thinking(Duration.ofMillis(150));

    EncryptionTest() {
        super(false);
    }

    @ParameterizedTest
    @CsvSource({"TLS, 65536", "TLS, 100", "SECRET, 65536"})
    void aConnectionOutlivesItsSocketsAndQueuePairs(
            Transport.Protection protection, int socketBuffer, @TempDir Path folder) {
        Host serverHost = sim.host("server", Profile.MLX5);
        Host clientHost = sim.host("client", Profile.MLX5);
        Options options = protection == Transport.Protection.TLS
                ? new Authority(folder, "ours")
                        .issue("node", "IP:" + serverHost.address().getHostAddress())
                : Options.builder().set(Option.SECRET, Cluster.SECRET).build();
        sim.tcp().bufferBytes(socketBuffer);
        client = cluster.start(clientHost, clientHost.newProcess(), options);
        server = cluster.start(serverHost, serverHost.newProcess(), options);
        server.listen(() -> STEADY);
        End end = connect(STEADY);
        model.rdmaBroken();
        for (int round = 1; round <= 3; round++) {
            sim.tcp().reset(client.process());
            cluster.await("the socket's end", () -> client.process().count(Kind.SOCKET) == 0);
            sim.runFor(Duration.ofSeconds(3));
            long overTcp = end.connection.count(Counter.TCP_BYTES_RECEIVED);
            serverHost.partition(clientHost, Machine.Traffic.RDMA);
            cluster.await("data on the new socket", () -> end.connection.count(Counter.TCP_BYTES_RECEIVED) > overTcp);
            long overRdma = end.connection.count(Counter.RDMA_BYTES_RECEIVED);
            serverHost.heal(clientHost);
            cluster.await(
                    "data on a new queue pair", () -> end.connection.count(Counter.RDMA_BYTES_RECEIVED) > overRdma);
            assertThat(end.connection.transport().protection()).isEqualTo(protection);
        }
    }

    @Test
    void theLongestFrameSurvivesASocketThatTakesAlmostNoneOfIt() throws HawserException {
        Options options = Options.builder()
                .set(Option.SECRET, Cluster.SECRET)
                .set(Option.TRANSPORT, TransportMode.TCP)
                .build();
        Host serverHost = sim.host("server");
        Host clientHost = sim.host("client");
        sim.tcp().bufferBytes(16);
        client = cluster.start(clientHost, clientHost.newProcess(), options);
        server = cluster.start(serverHost, serverHost.newProcess(), options);
        List<Connection> ends = connectBare();
        byte[] bytes = Noise.bytes(65_720, 1);
        // The first messages earn a grant that cuts no frame.
        for (int i = 1; i <= 3; i++) {
            int count = i;
            assertThat(ends.getFirst().trySend(bytes)).isTrue();
            cluster.await("it arrives", () -> ends.getLast().count(Counter.MESSAGES_RECEIVED) == count);
            try (Message message = ends.getLast().tryReceive()) {
                assertThat(message.toByteArray()).isEqualTo(bytes);
            }
        }
        ends.forEach(Connection::abort);
    }
}
