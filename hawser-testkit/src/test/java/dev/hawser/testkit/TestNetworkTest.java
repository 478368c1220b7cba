package dev.hawser.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Message;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import java.time.Duration;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
class TestNetworkTest {
    private static final Duration PATIENCE = Duration.ofSeconds(60);
    private static final Options OPTIONS = Options.builder()
            .set("heartbeat", "50ms")
            .set("path-timeout", "500ms")
            .set("peer-timeout", "60s")
            .build();

    private final TestNetwork network = TestNetwork.create();
    private final TestHost near = network.rdmaHost("near");
    private final TestHost far = network.rdmaHost("far");

    @AfterEach
    void noThreadOutlivesTheNetwork() {
        network.close();
        assertThat(Thread.getAllStackTraces().keySet())
                .noneMatch(thread -> thread.getName().startsWith("hawser-"));
    }

    @Test
    void hostsWithDevicesCarryDataOverRdma() throws Exception {
        serve(far);
        try (Node node = near.openNode(Options.builder().set(Option.LOOPS, 2).build());
                Connection connection = node.connect("far:7471")) {
            for (int size : new int[] {0, 100, 5_000, 3_000_000}) {
                echo(connection, size);
            }
            assertThat(connection.count(Counter.RDMA_BYTES_SENT)).isGreaterThan(3_000_000);
            assertThat(connection.count(Counter.TCP_BYTES_SENT)).isZero();
        }
    }

    @Test
    void aHostWithoutADeviceFallsBack() throws Exception {
        serve(far);
        Connection connection = network.host("plain").openNode().connect("far:7471");
        echo(connection, 100_000);
        assertThat(connection.transport().fallbackReason()).isPresent();
        assertThat(connection.count(Counter.RDMA_BYTES_SENT)).isZero();
    }

    @Test
    void blockedRdmaMovesDataToTcpUntilHealed() throws Exception {
        assertDetour(() -> network.blockRdma(near, far), network::heal);
    }

    @Test
    void aPortThatIsDownMovesDataToTcpUntilItIsUp() throws Exception {
        assertDetour(far::portDown, far::portUp);
    }

    @Test
    void aRemovedDeviceMovesDataToTcpUntilItIsRestored() throws Exception {
        assertDetour(near::removeDevice, near::restoreDevice);
    }

    @Test
    void aPartitionHoldsMessagesUntilHealed() throws Exception {
        assertPause(() -> network.partition(near, far), network::heal);
    }

    @Test
    void aFrozenHostAnswersOnceThawed() throws Exception {
        assertPause(far::freeze, far::thaw);
    }

    @Test
    void aCrashIsALossToBothEndsAndTheHostCanStartAgain() throws Exception {
        Node doomed = far.openNode();
        Listener listener = doomed.listen(":7471");
        Node node = near.openNode();
        Connection connection = node.connect("far:7471");
        Connection accepted = listener.accept();
        far.freeze();
        connection.send(new byte[200_000]);
        far.crash();
        assertThatThrownBy(connection::receive).isInstanceOf(HawserException.Lost.class);
        assertThatThrownBy(accepted::receive).isInstanceOf(HawserException.class);
        assertThat(doomed.resources()).isEmpty();
        serve(far);
        echo(node.connect("far:7471"), 100);
    }

    @Test
    void aHandlerThatBlocksHoldsUpNoOtherHost() throws Exception {
        Semaphore release = new Semaphore(0);
        CountDownLatch blocked = new CountDownLatch(1);
        network.host("slow")
                .openNode()
                .listen(":7471")
                .onAccept(accepted -> accepted.onMessage(_ -> {
                    blocked.countDown();
                    release.acquire();
                }));
        serve(far);
        Node node = near.openNode();
        node.connect("slow:7471").send(new byte[1]);
        blocked.await();
        echo(node.connect("far:7471"), 100);
        release.release();
    }

    @Test
    void mistakesAreNamed() throws Exception {
        assertThatThrownBy(() -> network.host("near")).hasMessageContaining("already has a host named near");
        assertThatThrownBy(() -> network.host("a:b")).hasMessageContaining("cannot name a host");
        assertThatThrownBy(network.host("plain")::portDown).hasMessageContaining("plain has no RDMA device");
        try (TestNetwork other = TestNetwork.create()) {
            assertThatThrownBy(() -> other.partition(near, far)).hasMessageContaining("another network");
        }
        Node node = near.openNode();
        assertThatThrownBy(() -> node.connect("nowhere:1")).isInstanceOf(HawserException.Refused.class);
        network.close();
        assertThatThrownBy(near::openNode).hasMessage("the network is closed");
    }

    private void assertDetour(Runnable fault, Runnable repair) throws Exception {
        serve(far);
        Connection connection = near.openNode(OPTIONS).connect("far:7471");
        assertThat(connection.transport().rdma()).isTrue();
        fault.run();
        echo(connection, 100_000);
        assertThat(connection.transport().rdma()).isFalse();
        repair.run();
        long before = connection.count(Counter.RDMA_BYTES_SENT);
        while (connection.count(Counter.RDMA_BYTES_SENT) == before) {
            Thread.sleep(10);
            echo(connection, 100);
        }
    }

    private void assertPause(Runnable fault, Runnable repair) throws Exception {
        serve(far);
        Connection connection = near.openNode(OPTIONS).connect("far:7471");
        fault.run();
        CompletableFuture<Message> reply = connection.callAsync(new byte[] {7}, PATIENCE);
        assertThatThrownBy(() -> reply.get(200, TimeUnit.MILLISECONDS)).isInstanceOf(TimeoutException.class);
        repair.run();
        assertThat(reply.get().toByteArray()).containsExactly(7);
    }

    private static void serve(TestHost host) throws HawserException {
        host.openNode(OPTIONS)
                .listen(":7471")
                .onAccept(connection -> connection.onMessage(request -> request.reply(request.segment())));
    }

    private static void echo(Connection connection, int size) throws Exception {
        byte[] request = new byte[size];
        new SplittableRandom(size).nextBytes(request);
        try (Message reply = connection.call(request, PATIENCE)) {
            assertThat(reply.toByteArray()).isEqualTo(request);
        }
    }
}
