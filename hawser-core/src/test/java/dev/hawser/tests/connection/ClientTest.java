package dev.hawser.tests.connection;

import static dev.hawser.tests.connection.Pair.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.Client;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Message;
import dev.hawser.Node;
import dev.hawser.Options;
import dev.hawser.Peer;
import dev.hawser.tests.support.Baseline;
import dev.hawser.tests.support.Jobs;
import dev.hawser.tests.support.Ledger;
import dev.hawser.tests.support.Rig;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class ClientTest {
    private static final byte[] ONE = {1};

    @AutoClose
    private final Node servers = Node.open();

    @AutoClose
    private final Node node =
            Node.open(Options.builder().set("memory-limit", "4 MiB").build());

    ClientTest() throws HawserException {}

    private Listener serve(int port, AtomicInteger served) throws HawserException {
        Listener listener = servers.listen(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
        listener.onAccept(connection -> connection.onMessage(request -> {
            served.incrementAndGet();
            request.reply(request);
        }));
        return listener;
    }

    private int freePort() throws HawserException {
        try (Listener listener = servers.listen("127.0.0.1:0")) {
            return listener.address().getPort();
        }
    }

    @Test
    void itSpreadsCallsOverItsServersAndLeavesNothing() throws Exception {
        AtomicInteger first = new AtomicInteger();
        AtomicInteger second = new AtomicInteger();
        try (Client client =
                node.client("localhost:" + serve(0, first).address().getPort(), Pair.address(serve(0, second)))) {
            Rig.await("both", () -> client.connections().size() == 2);
            for (int i = 0; i < 100; i++) {
                assertThat(client.call(ONE, PATIENCE).toByteArray()).isEqualTo(ONE);
            }
        }
        assertThat(List.of(first.get(), second.get())).containsExactly(50, 50);
        Baseline.awaitIdle(node);
    }

    @Test
    void callsWaitForAServerThatStartsLate() throws Exception {
        int port = freePort();
        Client client = node.client("127.0.0.1:" + port);
        assertThatThrownBy(() -> client.call(ONE, Duration.ofMillis(300)))
                .isInstanceOf(HawserException.Timeout.class)
                .hasMessageContainingAll("did not run", "could not reach");
        byte[] reused = {1};
        CompletableFuture<Message> queued = client.callAsync(reused, PATIENCE);
        reused[0] = 2;
        CompletableFuture<Void> blocked = Jobs.async(() -> client.call(ONE, PATIENCE));
        serve(port, new AtomicInteger());
        assertThat(Jobs.await(queued).toByteArray()).isEqualTo(ONE);
        Jobs.await(blocked);
    }

    @Test
    void waitingCallsStayWithinTheMemoryLimitAndEndWithTheClient() throws Exception {
        Client client = node.client("127.0.0.1:" + freePort());
        List<CompletableFuture<Message>> calls = new ArrayList<>();
        for (int i = 0; i < 100; i++) {
            calls.add(client.callAsync(new byte[100_000], PATIENCE));
        }
        assertThat(Jobs.failureOf(calls.getLast())).isInstanceOf(HawserException.Limit.class);
        assertThat(node.memoryInUse()).isBetween(1L << 20, node.memoryLimit());
        client.close();
        assertThat(Jobs.failureOf(calls.getFirst())).isInstanceOf(HawserException.NotRun.class);
        assertThat(node.memoryInUse()).isZero();
    }

    @Test
    void aCallThatMayHaveRunIsNotRepeated() throws Exception {
        AtomicInteger runs = new AtomicInteger();
        Listener listener = servers.listen("127.0.0.1:0");
        listener.onAccept(connection -> connection.onMessage(request -> {
            runs.incrementAndGet();
            connection.abort();
        }));
        Client client = node.client(Options.defaults(), List.of(listener.address()));
        assertThatThrownBy(() -> client.call(ONE, PATIENCE)).isInstanceOf(HawserException.Lost.class);
        assertThat(Jobs.failureOf(client.callAsync(ONE, PATIENCE))).isInstanceOf(HawserException.Lost.class);
        assertThat(runs).hasValue(2);
    }

    @Test
    void aPeersRemoteEndCanBeAName() throws Exception {
        int here = freePort();
        int there = freePort();
        Peer near = node.peer("link", List.of(new Peer.Route("127.0.0.1:" + here, "localhost:" + there)), _ -> {});
        Peer far = servers.peer("link", List.of(new Peer.Route("127.0.0.1:" + there, "localhost:" + here)), _ -> {});
        Pair.exchange(near.awaitConnection(PATIENCE), far.awaitConnection(PATIENCE));
    }

    @Test
    void aHealthProbeIsNoHandshakeError() throws Exception {
        InetSocketAddress address = serve(0, new AtomicInteger()).address();
        new Socket(address.getAddress(), address.getPort()).close();
        try (Socket reset = new Socket(address.getAddress(), address.getPort())) {
            reset.setSoLinger(true, 0);
        }
        try (Socket stranger = new Socket(address.getAddress(), address.getPort())) {
            stranger.getOutputStream().write('x');
            stranger.getInputStream().readAllBytes();
        }
        Rig.await(
                "the handshakes' ends",
                () -> !Ledger.kinds(servers).contains("handshake") && servers.count(Counter.HANDSHAKE_ERRORS) > 0);
        assertThat(servers.count(Counter.HANDSHAKE_ERRORS)).isOne();
    }
}
