package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.os.Machine;
import dev.hawser.testkit.sim.rdma.Profile;
import dev.hawser.tests.support.Noise;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Messages that were left in their file for a socket, and that wait for a reader while RDMA comes up. */
class FilesTest extends Simulated {
    private static final int MESSAGES = 4;
    private static final byte[] BYTES = Noise.bytes(300_001, 1);

    private final List<CompletableFuture<Void>> sent = new ArrayList<>();
    private Path file;
    private Connection sender;
    private Connection receiver;

    @BeforeEach
    void sendOnTcpAndUpgrade(@TempDir Path folder) throws Exception {
        file = Files.write(folder.resolve("file"), BYTES);
        Host near = sim.host("client", Profile.MLX5);
        Host far = sim.host("server", Profile.MLX5);
        near.partition(far, Machine.Traffic.RDMA);
        startPair(near, far, Script.IDLE, "window=64k", "send-queue=8m");
        List<Connection> ends = connectBare();
        sender = ends.getFirst();
        receiver = ends.getLast();
        for (int i = 0; i < MESSAGES; i++) {
            sent.add(sender.sendFileInPlace(MemorySegment.ofArray(BYTES).asSlice(0, i), file, i, BYTES.length - i));
        }
        cluster.await("the first has arrived", () -> receiver.count(Counter.MESSAGES_RECEIVED) == 1);
        near.heal(far);
        cluster.await("RDMA is up", () -> sender.transport().rdma());
        assertThat(client.process().counts().get(Kind.FILE)).isEqualTo(MESSAGES - 1);
    }

    @AfterEach
    void abort() {
        sender.abort();
        receiver.abort();
    }

    @Test
    void theQueuePairGetsThemFromTheFile() throws HawserException {
        for (int i = 0; i < MESSAGES; i++) {
            try (Message message = receiver.tryReceive()) {
                assertThat(message.toByteArray()).isEqualTo(BYTES);
            }
            sim.runFor(Duration.ofSeconds(1));
        }
        assertThat(sent).allMatch(future -> future.state() == CompletableFuture.State.SUCCESS);
        assertThat(sender.count(Counter.RDMA_BYTES_SENT)).isGreaterThan(2L * BYTES.length);
        assertThat(client.process().counts()).doesNotContainKey(Kind.FILE);
    }

    @Test
    void aFileThatHasShrunkEndsTheConnectionAndDeliversNothingWrong() throws IOException {
        Files.write(file, new byte[1000]);
        receiver.tryReceive().close();
        cluster.await(
                "the connection ends",
                () -> sender.closed().isDone() && receiver.closed().isDone());
        assertThat(sent.getLast().exceptionNow()).hasMessageContaining(file + " has become shorter");
        assertThat(receiver.count(Counter.MESSAGES_RECEIVED)).isOne();
    }
}
