package dev.hawser.tests.connection;

import static dev.hawser.tests.connection.Pair.PATIENCE;
import static dev.hawser.tests.connection.Pair.next;
import static dev.hawser.tests.support.Jobs.await;
import static dev.hawser.tests.support.Jobs.failureOf;
import static dev.hawser.tests.support.Noise.bytes;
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
import dev.hawser.tests.support.Baseline;
import dev.hawser.tests.support.Jobs;
import dev.hawser.tests.support.Ledger;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Rig;
import java.io.InterruptedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Every way for a connection to end, on every transport. */
abstract class ClosingSuite {
    abstract Medium medium();

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void closeNeedsNothingFromAPeerThatHoldsItsEndOpen(boolean clientCloses) throws Exception {
        Baseline baseline = new Baseline(medium());
        // A close that waited for the peer's application would outlast the test's patience.
        try (Pair pair = new Pair(
                medium(),
                medium().options()
                        .set(Option.CLOSE_TIMEOUT, Duration.ofHours(1))
                        .build())) {
            Connection closer = clientCloses ? pair.client : pair.server;
            Connection holder = clientCloses ? pair.server : pair.client;
            closer.send(bytes(200_000, 1));
            await(closer.closeAsync());
            await(holder.closed());
            Baseline.awaitIdle(pair.clientNode);
            Baseline.awaitIdle(pair.serverNode);
            assertThat(next(holder)).isEqualTo(bytes(200_000, 1));
            assertThat(holder.receive()).isNull();
            assertThatThrownBy(() -> holder.send(new byte[1])).isInstanceOf(HawserException.Closed.class);
            holder.close();
        }
        baseline.assertRestored();
    }

    @Test
    void aFrozenPeerCannotHoldUpCloseAndAKilledOneIsReportedAtOnce() throws Exception {
        // Heartbeats are out of the picture, so only the watched socket can reveal the death.
        Options options = medium().options()
                .set(Option.PEER_TIMEOUT, Duration.ofHours(1))
                .set(Option.HEARTBEAT, Duration.ofMinutes(20))
                .set(Option.PATH_TIMEOUT, Duration.ofHours(1))
                .set(Option.CLOSE_TIMEOUT, Duration.ofSeconds(1))
                .build();
        Options impatient = Options.builder()
                .set(Option.PEER_TIMEOUT, Duration.ofSeconds(3))
                .build();
        try (Node node = Node.open(options);
                Listener patient = node.listen(medium().host() + ":0");
                Listener hasty = node.listen(medium().host() + ":0", impatient)) {
            Baseline baseline = new Baseline(medium());
            try (PeerProcess peer = new PeerProcess(medium())) {
                List<Connection> idle = peer.connectBothWays(node, patient, Options.defaults());
                List<Connection> drained = peer.connectBothWays(node, patient, Options.defaults());
                List<Connection> undrained = peer.connectBothWays(node, patient, Options.defaults());
                List<Connection> heartbeat = peer.connectBothWays(node, hasty, impatient);
                peer.freeze();

                for (int way = 0; way < 2; way++) {
                    drained.get(way).close();
                    undrained.get(way).send(new byte[1]);
                    assertThatThrownBy(undrained.get(way)::close)
                            .isInstanceOf(HawserException.Timeout.class)
                            .hasMessageContaining("close-timeout");
                    undrained.get(way).close();
                    assertThat(failureOf(heartbeat.get(way).closed()))
                            .isInstanceOf(HawserException.Lost.class)
                            .hasMessageContaining("peer-timeout");
                    assertThat(idle.get(way).closed()).isNotDone();
                }

                peer.kill();
                for (Connection each : idle) {
                    assertThatThrownBy(() -> each.receive(Duration.ofSeconds(10)))
                            .isInstanceOf(HawserException.Lost.class)
                            .hasMessageContaining(medium() == Medium.SHM ? "Unix socket" : "TCP socket");
                    assertThat(failureOf(each.closed())).isInstanceOf(HawserException.Lost.class);
                }
            }
            Baseline.awaitIdle(node);
            baseline.assertRestored();
            assertThat(node.count(Counter.CONNECTIONS_CLOSED)).isEqualTo(8);
        }
    }

    @Test
    void halfCloseEndsOneDirection() throws Exception {
        try (Pair pair = new Pair(medium())) {
            pair.client.send(new byte[] {1});
            pair.client.shutdownOutput();
            pair.client.shutdownOutput();
            assertThatThrownBy(() -> pair.client.send(new byte[1])).isInstanceOf(HawserException.Closed.class);
            assertThat(next(pair.server)).containsExactly(1);
            assertThat(pair.server.receive(PATIENCE)).isNull();
            await(pair.server.inputEnded());
            pair.server.send(new byte[] {2});
            assertThat(next(pair.client)).containsExactly(2);
        }
    }

    @Test
    void theCleanEndComesAfterTheRepliesThatWereSentBeforeIt() throws Exception {
        try (Pair pair = new Pair(medium())) {
            pair.server.onMessage(request -> {
                request.reply(new byte[300_000]);
                pair.server.shutdownOutput();
            });
            Future<Message> call = pair.client.callAsync(new byte[0], PATIENCE);
            assertThat(pair.client.receive(PATIENCE)).isNull();
            pair.client.close();
            assertThat(call.get().size()).isEqualTo(300_000);
            await(pair.server.closed());
        }
    }

    @Test
    void anAbortIsAnErrorAtThePeerAfterWhatHadArrived() throws Exception {
        try (Pair pair = new Pair(medium())) {
            pair.client.send(new byte[] {1});
            pair.client.flush(PATIENCE);
            assertThat(pair.client.confirmed()).isEqualTo(1);
            Future<Message> call = pair.server.callAsync(new byte[0], PATIENCE);
            pair.client.abort();
            assertThat(failureOf(call)).isInstanceOf(HawserException.Lost.class);
            assertThat(next(pair.server)).containsExactly(1);
            assertThatThrownBy(pair.server::receive)
                    .isInstanceOf(HawserException.Lost.class)
                    .hasMessageContaining("aborted");
            assertThatThrownBy(pair.client::receive).isInstanceOf(HawserException.Closed.class);
            assertThatThrownBy(() -> pair.client.acquire(1)).isInstanceOf(HawserException.Closed.class);
            pair.client.close();
        }
    }

    @Test
    void aSenderLearnsThatItsMessagesDidNotAllArrive() throws Exception {
        Options options = medium().options()
                .set(Option.WINDOW, 1024)
                .set(Option.CLOSE_TIMEOUT, Duration.ofMillis(500))
                .build();
        try (Pair pair = new Pair(medium(), options)) {
            pair.client.send(new byte[2000]);
            pair.client.flush(PATIENCE);
            pair.client.send(new byte[2000]);
            assertThatThrownBy(pair.client::close).isInstanceOf(HawserException.Timeout.class);
            assertThat(pair.client.confirmed()).isEqualTo(1);
            assertThat(failureOf(pair.server.closed())).isInstanceOf(HawserException.Lost.class);
            assertThat(next(pair.server)).hasSize(2000);
            assertThatThrownBy(pair.server::receive).isInstanceOf(HawserException.Lost.class);
        }
    }

    @Test
    void bothEndsCloseTogetherWithDataInFlight() throws Exception {
        try (Pair pair = new Pair(medium())) {
            pair.client.send(new byte[100_000]);
            pair.server.send(new byte[100_000]);
            pair.client.flush(PATIENCE);
            pair.server.flush(PATIENCE);
            Future<Void> client = pair.client.closeAsync();
            Future<Void> server = pair.server.closeAsync();
            assertThat(failureOf(client)).isNull();
            assertThat(failureOf(server)).isNull();
        }
    }

    @Test
    void closingTheNodeWakesEveryParkedThread() throws Exception {
        Options options = medium().options()
                .set(Option.WINDOW, 1024)
                .set(Option.SEND_QUEUE, 1024)
                .set(Option.CLOSE_TIMEOUT, Duration.ofMillis(100))
                .build();
        try (Pair pair = new Pair(medium(), options);
                ServerSocket mute = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            List<Jobs.Job> jobs = List.of(
                    pair.listener::accept,
                    pair.server::receive,
                    () -> pair.server.stream(1).call(new byte[0], Duration.ofDays(365_000)),
                    () -> pair.serverNode.connect(
                            "127.0.0.1:" + mute.getLocalPort(),
                            Options.builder().set(Option.FROM, "").build()),
                    () -> {
                        for (int i = 0; i < 1000; i++) {
                            pair.server.send(new byte[2000]);
                        }
                    });
            List<CompletableFuture<Void>> parked = new ArrayList<>();
            for (Jobs.Job job : jobs) {
                parked.add(new CompletableFuture<>());
                Thread thread = Jobs.start(Thread.ofVirtual(), job, parked.getLast());
                Rig.await("a parked thread", () -> thread.getState() == Thread.State.TIMED_WAITING);
            }
            pair.serverNode.close();
            for (Future<Void> job : parked) {
                assertThat(failureOf(job)).isInstanceOf(HawserException.Closed.class);
            }
            assertThatThrownBy(() -> pair.serverNode.listen("127.0.0.1:0")).isInstanceOf(HawserException.Closed.class);
        }
    }

    @Test
    void anInterruptEndsAWaitAndHarmsNothing() throws Exception {
        try (Pair pair = new Pair(medium())) {
            for (Jobs.Job job : List.<Jobs.Job>of(
                    pair.listener::accept,
                    pair.server::receive,
                    () -> pair.server.stream(1).call(new byte[0], PATIENCE))) {
                CompletableFuture<Void> done = new CompletableFuture<>();
                Jobs.start(Thread.ofPlatform(), job, done).interrupt();
                assertThat(failureOf(done)).isInstanceOf(InterruptedException.class);
            }
            Pair.exchange(pair.client, pair.server);
        }
    }

    @Test
    void anInterruptedSecondCloseLeavesTheFirstToDeliver() throws Exception {
        try (Pair pair = new Pair(
                medium(),
                medium().options()
                        .set("window", "1k")
                        .set("close-timeout", "1m")
                        .build())) {
            pair.client.send(new byte[2000]);
            pair.client.send(new byte[3000]);
            CompletableFuture<Void> closed = pair.client.closeAsync();
            Thread.currentThread().interrupt();
            assertThatThrownBy(pair.client::close).isInstanceOf(InterruptedIOException.class);
            assertThat(Thread.interrupted()).isTrue();
            assertThat(Pair.next(pair.server)).hasSize(2000);
            assertThat(Pair.next(pair.server)).hasSize(3000);
            assertThat(failureOf(closed)).isNull();
        }
    }

    @Test
    void aClosedListenerFreesItsPortAndLeavesAcceptedConnectionsAlone() throws Exception {
        try (Pair pair = new Pair(medium())) {
            String address = Pair.address(pair.listener);
            assertThatThrownBy(() -> pair.serverNode.listen(address))
                    .isInstanceOf(HawserException.Refused.class)
                    .hasMessageContaining("in use");
            Connection unaccepted = pair.clientNode.connect(address);
            pair.listener.close();
            assertThat(failureOf(unaccepted.closed())).isInstanceOf(HawserException.Lost.class);
            assertThatThrownBy(() -> pair.clientNode.connect(address)).isInstanceOf(HawserException.Refused.class);
            pair.serverNode.listen(address).close();
            Pair.exchange(pair.client, pair.server);
        }
    }

    @Test
    void poolsShrinkWhenTrafficStops() throws Exception {
        try (Pair pair = new Pair(
                medium(),
                medium().options().set(Option.HEARTBEAT, Duration.ofMillis(200)).build())) {
            long atRest = slabs(pair.serverNode);
            pair.server.onMessage(pair.server::send);
            for (int i = 0; i < 40; i++) {
                pair.client.send(new byte[60_000]);
            }
            long peak = 0;
            for (int i = 0; i < 40; i++) {
                assertThat(next(pair.client)).hasSize(60_000);
                peak = Math.max(peak, slabs(pair.serverNode));
            }
            assertThat(peak).isGreaterThan(atRest);
            Rig.await("the pools to shrink", () -> slabs(pair.serverNode) <= atRest);
        }
    }

    private static long slabs(Node node) {
        return Ledger.kinds(node).stream().filter("slab"::equals).count();
    }
}
