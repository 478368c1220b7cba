package dev.hawser.tests.connection;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.SendBuffer;
import dev.hawser.Stream;
import dev.hawser.TransportMode;
import dev.hawser.tests.support.Baseline;
import dev.hawser.tests.support.Jobs;
import dev.hawser.tests.support.Ledger;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Noise;
import dev.hawser.tests.support.Rig;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What another process can do to shared memory, and what its death leaves behind. */
class ShmPeerFaultsTest {
    private static final Options OPTIONS =
            Medium.SHM.options().set(Option.CHECKED, false).build();

    @Test
    void aPeerThatIsKilledInMidStreamLeavesNothing() throws Exception {
        Baseline baseline = new Baseline(Medium.SHM);
        try (Node node = Node.open(OPTIONS);
                Listener listener = node.listen("127.0.0.1:0");
                PeerProcess peer = new PeerProcess(Medium.SHM)) {
            List<Connection> connections = peer.connectBothWays(node, listener, Options.defaults());
            List<CompletableFuture<Void>> senders = connections.stream()
                    .map(connection -> Jobs.async(() -> {
                        connection.onMessage(_ -> {});
                        while (true) {
                            connection.send(new byte[200_000]);
                        }
                    }))
                    .toList();
            Rig.await(
                    "slabs in both directions",
                    () -> Ledger.kinds(node).containsAll(List.of("shared-pool", "peer-slab")));
            peer.kill();
            for (CompletableFuture<Void> sender : senders) {
                assertThat(Jobs.failureOf(sender)).isInstanceOf(HawserException.Lost.class);
            }
            Baseline.awaitIdle(node);
            assertThat(Rig.sharedMappings()).isEmpty();
            assertThat(node.resources().getFirst().detail()).startsWith("0 B of");
        }
        baseline.assertRestored();
    }

    @Test
    void aScribbledRingEndsOnlyItsOwnConnection() throws Exception {
        try (Pair bystander = new Pair(Medium.SHM, OPTIONS)) {
            for (int seed = 0; seed < 20; seed++) {
                List<String> before = Rig.sharedMappings();
                Connection client = bystander.clientNode.connect(Pair.address(bystander.listener));
                Connection server = bystander.listener.accept(Pair.PATIENCE);
                List<String> rings = Rig.sharedMappings().stream()
                        .filter(line -> line.contains(" rw-s ") && !before.contains(line))
                        .toList();
                int noise = seed;
                // With both loops held, neither can unmap a ring meanwhile.
                Jobs.await(CompletableFuture.runAsync(
                        () -> CompletableFuture.runAsync(() -> scribble(rings, noise), server.executor())
                                .join(),
                        client.executor()));
                var _ = client.callAsync(new byte[1], Pair.PATIENCE);
                assertThat(Jobs.failureOf(server.closed())).isInstanceOf(HawserException.class);
                assertThat(Jobs.failureOf(client.closed())).isInstanceOf(HawserException.class);
                Pair.exchange(bystander.client, bystander.server);
            }
        }
    }

    private static void scribble(List<String> mappings, int seed) {
        try (RandomAccessFile memory = new RandomAccessFile("/proc/self/mem", "rw")) {
            for (String mapping : mappings) {
                memory.seek(Long.parseLong(mapping.substring(0, mapping.indexOf('-')), 16));
                memory.write(Noise.bytes(16 * 1024, seed));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Test
    void whatTheLogsOfALostConnectionFreeIsNotWrittenAgain() throws Exception {
        Options impatient = OPTIONS.toBuilder().set("peer-timeout", "2s").build();
        try (Pair pair = new Pair(Medium.SHM, impatient, OPTIONS)) {
            byte[] sent = Noise.bytes(300_000, 1);
            earnSlabs(pair, sent);
            Stream other = pair.client.stream(1);
            CountDownLatch held = new CountDownLatch(1);
            CountDownLatch lost = new CountDownLatch(1);
            pair.server.onWritable(() -> {
                held.countDown();
                lost.await();
            });
            held.await();
            pair.client.send(sent);
            var _ = pair.client
                    .flushAsync()
                    .whenComplete((_, _) -> assertThatCode(() -> other.send(new byte[sent.length]))
                            .doesNotThrowAnyException());
            assertThat(Jobs.failureOf(pair.client.closed())).isInstanceOf(HawserException.Lost.class);
            lost.countDown();
            assertThat(Arrays.mismatch(Pair.next(pair.server), sent)).isEqualTo(-1);
        }
    }

    /** Only a message for which the peer has granted room is written into a slab, and the grant grows with use. */
    private static void earnSlabs(Pair pair, byte[] message) throws Exception {
        for (byte[] next : Collections.nCopies(4, message)) {
            pair.client.send(next);
            assertThat(Pair.next(pair.server)).isEqualTo(next);
            pair.client.flush(Pair.PATIENCE);
        }
    }

    @Test
    void aBufferThatIsBeingFilledOutlivesItsConnection() throws Exception {
        try (Pair pair = new Pair(Medium.SHM, OPTIONS)) {
            earnSlabs(pair, Noise.bytes(1 << 20, 1));
            SendBuffer buffer = pair.client.acquire(1 << 20);
            assertThat(Ledger.kinds(pair.clientNode)).contains("shared-pool");
            pair.server.abort();
            assertThat(Jobs.failureOf(pair.client.closed())).isInstanceOf(HawserException.Lost.class);
            buffer.putLong(0, 1);
            assertThatThrownBy(() -> buffer.send(8)).isInstanceOf(HawserException.Lost.class);
            Baseline.awaitIdle(pair.clientNode);
        }
    }

    @Test
    void aStrangerOnTheUnixSocketGetsNothingAndDisturbsNothing(@TempDir Path folder) throws Exception {
        Options options = OPTIONS.toBuilder()
                .set(Option.SHM_FOLDER, folder.toString())
                .set(Option.TRANSPORT, TransportMode.SHM)
                .build();
        try (Node serverNode =
                        Node.open(options.toBuilder().set(Option.LOOPS, 2).build());
                Node clientNode = Node.open(options);
                Listener listener = serverNode.listen("127.0.0.1:0")) {
            // The next connection but one has its server on this one's loop, and is held up there.
            CountDownLatch strangerDone = new CountDownLatch(1);
            var _ = clientNode.connect(Pair.address(listener));
            var _ = clientNode.connect(Pair.address(listener));
            var _ = listener.accept(Pair.PATIENCE);
            listener.accept(Pair.PATIENCE)
                    .executor()
                    .execute(() -> Jobs.async(strangerDone::await).join());
            var _ = clientNode.connect(Pair.address(listener));
            var _ = listener.accept(Pair.PATIENCE);
            CompletableFuture<Connection> connecting = clientNode.connectAsync(Pair.address(listener));
            Rig.await("the socket", () -> Ledger.kinds(clientNode).contains("unix-listener"));
            try (SocketChannel stranger = SocketChannel.open(
                    UnixDomainSocketAddress.of(folder.toFile().listFiles()[0].toPath()))) {
                stranger.write(ByteBuffer.allocate(16));
                assertThat(stranger.read(ByteBuffer.allocate(16))).isEqualTo(-1);
            } finally {
                strangerDone.countDown();
            }
            Pair.exchange(connecting.get(), listener.accept(Pair.PATIENCE));
            Medium.SHM.assertCarried(connecting.get());
            assertThat(folder).isEmptyDirectory();
        }
    }
}
