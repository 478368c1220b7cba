package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Options;
import dev.hawser.internal.connection.ConnectionState;
import dev.hawser.internal.owner.Owned;
import dev.hawser.internal.path.TcpPath;
import dev.hawser.internal.stream.ByteStream;
import dev.hawser.internal.stream.StreamHandle;
import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.SimNode;
import dev.hawser.testkit.sim.Simulation;
import dev.hawser.testkit.sim.os.Machine;
import dev.hawser.testkit.sim.rdma.Profile;
import dev.hawser.tests.support.Noise;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Bytes that go from their writer's buffers to the socket, of which no copy is kept. */
class PassthroughTest {
    private static final Duration LIMIT = Duration.ofMinutes(1);

    private final Simulation sim = new Simulation(1);
    private final ByteArrayOutputStream sent = new ByteArrayOutputStream();
    private final ByteArrayOutputStream received = new ByteArrayOutputStream();
    private final Set<Integer> recordSizes = new HashSet<>();
    private SimNode client;
    private SimNode server;
    private Connection connection;
    private ConnectionState state;
    private ByteStream stream;
    private CompletableFuture<Boolean> mayPassAtOnce;
    private int passed;
    private boolean writable;

    @AfterEach
    void everythingHasArrivedAndBeenConfirmed() {
        try (sim) {
            assertThat(passed).isPositive();
            CompletableFuture<Void> closed = connection.closeAsync();
            sim.await("the close", LIMIT, closed::isDone);
            assertThat(closed).isCompleted();
            assertThat(Arrays.mismatch(received.toByteArray(), sent.toByteArray()))
                    .isEqualTo(-1);
            var _ = client.node().closeAsync();
            var _ = server.node().closeAsync();
            sim.await("both nodes' end", LIMIT, () -> client.isStopped() && server.isStopped());
        }
    }

    @Test
    void aFallbackTakesNoBufferForLargeWrites() throws HawserException {
        sim.tcp().bufferBytes(1 << 20);
        connect(sim.host("client"), sim.host("server"));
        long before = clientSlabs();
        for (int i = 0; i < 40; i++) {
            assertThat(write(9, 100_001, 3, 50_000)).isGreaterThanOrEqualTo(64 * 1024);
        }
        assertThat(clientSlabs()).isEqualTo(before);
    }

    @Test
    void aSteadyStreamIsCutIntoFullRecordsWhateverTheGrants() throws HawserException {
        sim.tcp().bufferBytes(1 << 20);
        connect(sim.host("client"), sim.host("server"));

        while (sent.size() < 12 << 20) {
            assertThat(write(1 << 20)).isPositive();
        }

        assertThat(recordSizes).singleElement().matches(size -> size >= 64 * 1024);
        assertThat(connection.count(Counter.WINDOW_STALLS)).isZero();
    }

    @ParameterizedTest
    @ValueSource(ints = {5, 32, 41, 20_043, 65_792, 65_800})
    void whatAFullSocketLeavesIsCopied(int room) throws HawserException {
        sim.tcp().bufferBytes(room);
        connect(sim.host("client"), sim.host("server"));
        assertThat(write(9, 20_001, 50_000)).isEqualTo(70_010);
        assertThat(write(20_000)).isEqualTo(20_000);
    }

    @Test
    void theSocketMayBreakTheMomentThatRdmaHasComeUp() throws HawserException {
        Host near = sim.host("client", Profile.MLX5);
        Host far = sim.host("server", Profile.MLX5);
        far.port(0).down();
        connect(near, far);
        far.port(0).up();
        for (int i = 0; i < 1000 && !connection.transport().rdma(); i++) {
            assertThat(write(20_000)).isPositive();
            sim.runUntil(() -> connection.transport().rdma(), Duration.ofMillis(10));
        }
        assertThat(connection.count(Counter.TCP_BYTES_SENT)).isPositive();

        sim.tcp().reset(client.process());

        assertThat(write(20_000)).isPositive();
        assertThat(connection.count(Counter.RDMA_BYTES_SENT)).isPositive();
        assertThat(state.onlyPath()).isEmpty();
    }

    @Test
    void theNewsOfAFallbackGoesBeforeTheFirstBytes() throws HawserException {
        Host near = sim.host("client", Profile.MLX5);
        Host far = sim.host("server", Profile.MLX5);
        near.partition(far, Machine.Traffic.RDMA);
        connect(near, far);

        assertThat(mayPassAtOnce).isCompletedWithValue(false);
        assertThat(write(20_000)).isPositive();
        assertThat(write(20_000)).isPositive();
    }

    private void connect(Host near, Host far) throws HawserException {
        client = SimNode.open(near.newProcess(), Options.defaults());
        server = SimNode.open(far.newProcess(), Options.defaults());
        server.node()
                .listen(":7471")
                .onAccept(accepted -> accepted.onMessage(m -> {
                    recordSizes.add(m.size());
                    received.writeBytes(m.toByteArray());
                }));
        var dialling = client.node().connectAsync("server:7471");
        mayPassAtOnce = dialling.thenApply(made -> linkOf(made).onlyPath().isPresent());
        sim.await("a connection", LIMIT, dialling::isDone);
        connection = dialling.join();
        assertThat(connection.transport().rdma()).isFalse();
        state = linkOf(connection);
        stream = ((StreamHandle) connection).asBytes((_, _, _) -> {}, state::onlyPath);
        connection.onWritable(() -> writable = true);
    }

    private static ConnectionState linkOf(Connection connection) {
        return (ConnectionState) ((Owned) connection).owner();
    }

    /** Writes buffers of these sizes, again after each refusal, and returns how many bytes were taken at last. */
    private int write(int... sizes) {
        for (int refusals = 0; ; refusals++) {
            writable = false;
            int taken = offer(sizes);
            if (taken > 0) {
                return taken;
            }
            assertThat(refusals).isLessThan(3);
            sim.await("a grant", LIMIT, () -> writable);
        }
    }

    /** Offers buffers of these sizes, spoils them as soon as the write returns, and waits for what it took to arrive. */
    private int offer(int... sizes) {
        byte[] bytes = Noise.bytes(Arrays.stream(sizes).sum(), sent.size());
        ByteBuffer all = ByteBuffer.allocateDirect(bytes.length).put(0, bytes);
        ByteBuffer[] parts = new ByteBuffer[sizes.length];
        for (int i = 0, at = 0; i < sizes.length; at += sizes[i++]) {
            parts[i] = all.duplicate().position(at).limit(at + sizes[i]);
        }
        CompletableFuture<Integer> taken = new CompletableFuture<>();
        state.loop().execute(() -> {
            try {
                // The simulator's memory cannot be seen as a ByteBuffer, which a copying write would need.
                if (state.onlyPath().filter(TcpPath::ready).isEmpty()) {
                    connection.send(bytes);
                    taken.complete(bytes.length);
                } else {
                    taken.complete(stream.write(parts, parts.length, bytes.length));
                    passed += taken.join();
                }
                all.put(0, new byte[bytes.length]);
            } catch (HawserException | InterruptedException e) {
                taken.completeExceptionally(e);
            }
        });
        sim.await("the write", LIMIT, taken::isDone);
        sent.write(bytes, 0, taken.join());
        sim.await("its arrival", LIMIT, () -> received.size() == sent.size());
        return taken.join();
    }

    private long clientSlabs() {
        return client.node().resources().stream()
                .flatMap(root -> root.flatten().stream())
                .filter(entry -> entry.kind().equals("slab"))
                .count();
    }
}
