package dev.hawser.tests.connection;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.Access;
import dev.hawser.HawserException;
import dev.hawser.Node;
import dev.hawser.Options;
import dev.hawser.Region;
import dev.hawser.RemoteKey;
import dev.hawser.tests.support.ChildJvm;
import dev.hawser.tests.support.Jobs;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Noise;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("slow")
class TcpRemoteMemoryTest extends RemoteMemorySuite {
    @Override
    Medium medium() {
        return Medium.TCP;
    }

    @Test
    void aTruncatedFileFailsItsTransfersEvenOnceTheCopiesAreCompiled() {
        assertThat(ChildJvm.run(
                        "", "-Xbatch -XX:-TieredCompilation -XX:CompileThreshold=2000", TruncatedFile.class, ""))
                .endsWith("each transfer failed");
    }

    @Test
    void memoryThatADeviceCouldNotUseIsRefusedWithTheReason() throws Exception {
        try (Pair pair = new Pair(medium());
                Arena confined = Arena.ofConfined()) {
            Node node = pair.clientNode;
            Arena closed = Arena.ofShared();
            MemorySegment gone = closed.allocate(1);
            closed.close();
            assertThatThrownBy(() -> node.register(MemorySegment.ofArray(new byte[1])))
                    .hasMessageContaining("native");
            assertThatThrownBy(() -> node.register(confined.allocate(1))).hasMessageContaining("Arena.ofShared");
            assertThatThrownBy(() -> node.register(gone)).hasMessageContaining("closed");
            assertThatThrownBy(() -> node.allocate(0)).isInstanceOf(IllegalArgumentException.class);
            assertThatThrownBy(() -> node.allocate(1L << 60)).isInstanceOf(HawserException.Limit.class);
            assertThatThrownBy(() -> pair.server.sendInPlace(node.allocate(1))).hasMessageContaining("another node");
            assertThatThrownBy(() -> RemoteKey.from(MemorySegment.ofArray(new byte[16]), 0))
                    .hasMessageContaining("17 bytes");
            assertThatThrownBy(() -> RemoteKey.from(MemorySegment.ofArray(new byte[17]), 0))
                    .hasMessageContaining("not a remote key");
        }
    }

    @Test
    void aClosedNodeFreesItsRegionsAndLetsArenasClose() throws Exception {
        Arena arena = Arena.ofShared();
        Node node = Node.open(medium().options().build());
        Region allocated = node.allocate(10);
        node.register(arena.allocate(10));
        node.close();
        arena.close();
        assertThatThrownBy(() -> bytesOf(allocated)).isInstanceOf(IllegalStateException.class);
        assertThatThrownBy(() -> node.allocate(10)).isInstanceOf(HawserException.Closed.class);
        assertThat(node.resources()).isEmpty();
    }

    @Test
    void aRegionThatAStalledSendStillUsesOutlivesItsClose() throws Exception {
        Options small = medium().options()
                .set("window", "1k")
                .set("close-timeout", "100ms")
                .build();
        try (Pair pair = new Pair(medium(), small)) {
            Region region = filled(pair.clientNode, 2000, 1);
            pair.client.send(new byte[2000]);
            pair.client.flush(PATIENCE);
            CompletableFuture<Void> sent = pair.client.sendInPlace(region);
            assertThatThrownBy(region::close).isInstanceOf(HawserException.Timeout.class);
            assertThat(sent).isNotDone();
            assertThat(Pair.next(pair.server)).hasSize(2000);
            assertThat(Pair.next(pair.server)).isEqualTo(Noise.bytes(2000, 1));
            Jobs.await(region.closeAsync());
            assertThat(Jobs.failureOf(sent)).isNull();
        }
    }

    @Test
    void anInterruptedReadLeavesItsDestinationAloneWhenTheAnswerComes() throws Exception {
        try (Pair pair = new Pair(medium())) {
            RemoteKey key = lend(pair, pair.serverNode.grant(LONG), filled(pair.serverNode, 100, 1), Access.READ);
            CountDownLatch blocked = new CountDownLatch(1);
            CountDownLatch free = new CountDownLatch(1);
            pair.server.onWritable(() -> {
                blocked.countDown();
                free.await();
            });
            blocked.await();
            Region into = pair.clientNode.allocate(100);
            Thread.currentThread().interrupt();
            assertThatThrownBy(() -> pair.client.read(key, 0, into, PATIENCE)).isInstanceOf(InterruptedException.class);
            assertThatThrownBy(() -> pair.client.read(key, 0, into, Duration.ofMillis(50)))
                    .isInstanceOf(HawserException.Timeout.class);
            free.countDown();
            pair.client.read(key, 0, pair.clientNode.allocate(100), PATIENCE);
            assertThat(bytesOf(into)).containsOnly(0);
        }
    }
}
