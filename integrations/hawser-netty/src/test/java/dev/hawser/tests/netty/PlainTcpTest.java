package dev.hawser.tests.netty;

import static dev.hawser.netty.HawserChannelOption.PLAIN_TCP;
import static dev.hawser.netty.HawserChannelOption.PLAIN_TCP_WAIT;
import static dev.hawser.tests.netty.ChannelSuite.write;
import static dev.hawser.tests.support.Noise.bytes;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.Counter;
import dev.hawser.Option;
import dev.hawser.Secret;
import dev.hawser.TransportMode;
import dev.hawser.netty.HawserChannel;
import dev.hawser.netty.HawserChannelOption;
import dev.hawser.netty.PlainTcp;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Rig;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketAddress;
import java.time.Duration;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A fleet in which only some machines have moved. */
@ExtendWith(Leaks.class)
@Tag("slow")
class PlainTcpTest {
    private static final Secret KEY = Secret.of(bytes(32, 1));
    private static final byte[] MAGIC = "\u0089HAWSER\n".getBytes(ISO_8859_1);
    private static final Duration BRIEF = Duration.ofMillis(50);
    private static final Duration LONG = Duration.ofSeconds(5);

    private final Loops loops = new Loops(Medium.TCP);
    private final BlockingQueue<Recorder> children = new LinkedBlockingQueue<>();

    @AfterEach
    void nothingIsLeft() {
        loops.close();
    }

    @ParameterizedTest
    @ValueSource(strings = {"GET / HTTP/1.1\r\nHost: a-rather-long-name\r\n\r\n", "x", "\u0089HAWSx"})
    void oneServerTakesOrdinaryAndHawserClients(String opening) throws Exception {
        Channel listener = listen(tolerantServer(LONG));
        try (Socket ordinary = dial(listener)) {
            ordinary.getOutputStream().write(opening.getBytes(ISO_8859_1));
            Recorder child = nextChild();
            assertThat(child.take(opening.length())).isEqualTo(opening.getBytes(ISO_8859_1));
            assertThat(child.channel().transport().fallbackReason()).hasValue("the connection is plain TCP");
            byte[] answer = bytes(8 << 20, 2);
            write(child.channel(), answer).addListener(ChannelFutureListener.CLOSE);
            assertThat(ordinary.getInputStream().readAllBytes()).isEqualTo(answer);
        }
        Recorder client = connect(tolerantClient(LONG), listener.localAddress());
        var _ = write(client.channel(), bytes(10, 3));
        assertThat(nextChild().take(10)).isEqualTo(bytes(10, 3));
        assertThat(client.channel().count(Counter.FRAMES_SENT)).isOne();
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "\u0089HAW"})
    void aClientThatWaitsForTheServerIsTakenAfterTheWait(String said) throws Exception {
        try (Socket ordinary = dial(listen(tolerantServer(BRIEF)))) {
            ordinary.getOutputStream().write(said.getBytes(ISO_8859_1));
            Recorder child = nextChild();
            var _ = write(child.channel(), bytes(5, 4));
            assertThat(ordinary.getInputStream().readNBytes(5)).isEqualTo(bytes(5, 4));
            ordinary.getOutputStream().write('!');
            assertThat(child.take(said.length() + 1)).isEqualTo((said + "!").getBytes(ISO_8859_1));
        }
    }

    @Test
    void anOrdinaryClientIsHeldUpByAChannelThatDoesNotRead() throws Exception {
        try (Socket ordinary = dial(listen(tolerantServer(LONG).childOption(ChannelOption.AUTO_READ, false)))) {
            byte[] sent = bytes(32 << 20, 5);
            var writing = new FutureTask<>(() -> {
                ordinary.getOutputStream().write(sent);
                return true;
            });
            Thread.ofVirtual().start(writing);
            Recorder child = nextChild();
            HawserChannel channel = child.channel();
            channel.eventLoop().schedule(() -> {}, 100, TimeUnit.MILLISECONDS).sync();
            assertThat(channel.count(Counter.BYTES_RECEIVED)).isZero();
            channel.config().setAutoRead(true);
            assertThat(Arrays.mismatch(child.take(sent.length), sent)).isEqualTo(-1);
            assertThat(writing.get()).isTrue();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"plain-tcp=never", "a secret", "RDMA required", "a full listener"})
    void anOrdinaryClientIsNotAdmittedWith(String bar) throws Exception {
        Channel listener = listen(
                switch (bar) {
                    case "a secret" -> tolerantServer(BRIEF).option(HawserChannelOption.of(Option.SECRET), KEY);
                    case "RDMA required" ->
                        tolerantServer(BRIEF).option(HawserChannelOption.of(Option.TRANSPORT), TransportMode.RDMA);
                    case "a full listener" ->
                        tolerantServer(LONG).option(HawserChannelOption.of(Option.MAX_CONNECTIONS), 1);
                    default -> loops.server().option(HawserChannelOption.of(Option.PLAIN_TCP), "never");
                });
        if (bar.equals("a full listener")) {
            connect(loops.client(), listener.localAddress());
            nextChild();
        }
        try (Socket ordinary = dial(listener)) {
            ordinary.getOutputStream().write('x');
            ordinary.getInputStream().readAllBytes();
        }
        assertThat(children).isEmpty();
    }

    @Test
    void byDefaultAServerKeepsItsOrdinaryClients() throws Exception {
        try (Socket ordinary = dial(listen(loops.server()))) {
            ordinary.getOutputStream().write('x');
            assertThat(nextChild().take(1)).containsExactly('x');
        }
    }

    @Test
    void withASecretASilentClientIsNotAdmittedButOneThatHasItIs() throws Exception {
        Channel listener = listen(tolerantServer(BRIEF)
                .option(HawserChannelOption.of(Option.SECRET), KEY)
                .option(HawserChannelOption.of(Option.HANDSHAKE_TIMEOUT), Duration.ofSeconds(2)));
        try (Socket silent = dial(listener)) {
            assertThat(silent.getInputStream().read()).isEqualTo(-1);
        }
        assertThatThrownBy(() -> connect(tolerantClient(LONG), listener.localAddress()))
                .isInstanceOf(ConnectException.class)
                .hasMessageContaining("secret");
        assertThat(children).isEmpty();
        connect(tolerantClient(BRIEF).option(HawserChannelOption.of(Option.SECRET), KEY), listener.localAddress());
        assertThat(nextChild().channel().isActive()).isTrue();
        assertThatThrownBy(() -> listen(loops.server()
                        .option(PLAIN_TCP, PlainTcp.ALWAYS)
                        .option(HawserChannelOption.of(Option.SECRET), KEY)))
                .hasMessageContaining("cannot prove a secret");
    }

    enum Reaction {
        COMPLAINS,
        ECHOES,
        HANGS_UP,
        WAITS_FOR_THE_END,
        SAYS_NOTHING
    }

    @ParameterizedTest
    @EnumSource
    void aClientReachesAnOrdinaryServerThat(Reaction reaction) throws Exception {
        try (ServerSocket server = ordinaryServer()) {
            Recorder client = new Recorder();
            Bootstrap dialling = switch (reaction) {
                case SAYS_NOTHING -> tolerantClient(BRIEF).option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 6000);
                case WAITS_FOR_THE_END -> tolerantClient(BRIEF);
                default -> tolerantClient(LONG);
            };
            var _ = dialling.clone().handler(client).connect(server.getLocalSocketAddress());
            try (Socket probe = server.accept()) {
                byte[] hello = new byte[1024];
                switch (reaction) {
                    case COMPLAINS -> probe.getOutputStream().write("400 Bad Request\r\n".getBytes(ISO_8859_1));
                    case ECHOES ->
                        probe.getOutputStream()
                                .write(hello, 0, probe.getInputStream().read(hello));
                    case HANGS_UP -> probe.shutdownOutput();
                    case WAITS_FOR_THE_END -> {
                        probe.getInputStream().readAllBytes();
                        probe.shutdownOutput();
                    }
                    case SAYS_NOTHING -> {}
                }
                exchangeOnTheNextSocket(server, client);
            }
            if (reaction != Reaction.HANGS_UP) {
                exchangeOnTheNextSocket(server, connect(dialling, server.getLocalSocketAddress()));
            }
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"NEVER", "WHEN_NEEDED"})
    void aClientWaitsForAHawserServerThatPauses(PlainTcp serving) throws Exception {
        Channel listener = listen(loops.server().option(PLAIN_TCP, serving).option(PLAIN_TCP_WAIT, LONG));
        listener.eventLoop()
                .execute(() -> Rig.await(
                        "the client to lose patience", () -> loops.kinds().contains("probe")));
        Recorder client = connect(tolerantClient(BRIEF), listener.localAddress());
        assertSpeaksHawser(client);
    }

    @Test
    void aClientDialsAgainFromTheFixedPortThatItProbedFrom() throws Exception {
        SocketAddress from;
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.ofLiteral("127.0.0.9"))) {
            from = free.getLocalSocketAddress();
        }
        try (ServerSocket server = ordinaryServer()) {
            Recorder client = new Recorder();
            ChannelFuture connecting =
                    tolerantClient(BRIEF).handler(client).connect(server.getLocalSocketAddress(), from);
            try (Socket probe = server.accept()) {
                probe.getInputStream().readAllBytes();
            }
            assertThat(connecting.sync().channel().localAddress()).isEqualTo(from);
            exchangeOnTheNextSocket(server, client);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 4, 7})
    void aClientWaitsForTheRestOfAHelloThatIsCutAt(int cut) throws Exception {
        Channel listener = listen(loops.server());
        try (ServerSocket front = ordinaryServer()) {
            Recorder client = new Recorder();
            var _ = tolerantClient(BRIEF).handler(client).connect(front.getLocalSocketAddress());
            try (Socket first = front.accept()) {
                first.getOutputStream().write(MAGIC, 0, cut);
                Rig.await("the client to lose patience", () -> loops.kinds().contains("probe"));
                first.getOutputStream().write(MAGIC, cut, MAGIC.length - cut);
                try (Socket second = front.accept();
                        Socket server = dial(listener)) {
                    relay(second, server);
                    assertSpeaksHawser(client);
                }
            }
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 4, 7})
    void aServerTakesBackAClientWhoseHelloStallsAt(int cut) throws Exception {
        Channel listener = listen(tolerantServer(BRIEF));
        try (ServerSocket front = ordinaryServer()) {
            Recorder client = new Recorder();
            var _ = loops.client().handler(client).connect(front.getLocalSocketAddress());
            try (Socket near = front.accept();
                    Socket far = dial(listener)) {
                far.getOutputStream().write(near.getInputStream().readNBytes(cut));
                Recorder mistaken = nextChild();
                mistaken.channel();
                relay(near, far);
                mistaken.awaitInactive();
                assertThat(mistaken.hasRead()).isFalse();
                assertThat(mistaken.events).isEmpty();
                assertSpeaksHawser(client);
            }
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {3, 8})
    void aServerThatHasSpokenFailsTheChannelOfAClientThatThenSendsMagicBytes(int count) throws Exception {
        try (Socket late = dial(listen(tolerantServer(BRIEF)))) {
            Recorder child = nextChild();
            write(child.channel(), bytes(5, 4)).sync();
            sendMagicAndEnd(late, count, child);
            assertFailedUnread(child);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {3, 8})
    void aClientFailsAPlainChannelWhoseServerSendsMagicBytes(int count) throws Exception {
        try (ServerSocket server = ordinaryServer()) {
            Recorder client = new Recorder();
            var _ = tolerantClient(LONG).handler(client).connect(server.getLocalSocketAddress());
            try (Socket first = server.accept()) {
                first.getOutputStream().write('x');
                try (Socket second = server.accept()) {
                    sendMagicAndEnd(second, count, client);
                    assertFailedUnread(client);
                }
            }
            if (count == MAGIC.length) {
                var _ = tolerantClient(LONG).handler(new Recorder()).connect(server.getLocalSocketAddress());
                try (Socket next = server.accept()) {
                    assertThat(next.getInputStream().readNBytes(MAGIC.length))
                            .as("the next dial begins with a hello again")
                            .isEqualTo(MAGIC);
                }
            }
        }
    }

    @Test
    void aClientWithASecretNeverSpeaksToAnOrdinaryServer() throws Exception {
        try (ServerSocket server = ordinaryServer()) {
            ChannelFuture connecting = tolerantClient(BRIEF)
                    .option(HawserChannelOption.of(Option.SECRET), KEY)
                    .handler(new Recorder())
                    .connect(server.getLocalSocketAddress());
            try (Socket probe = server.accept()) {
                probe.getOutputStream().write('x');
                assertThat(connecting.await().cause())
                        .isInstanceOf(ConnectException.class)
                        .hasMessageContaining("does not speak Hawser");
            }
        }
    }

    /** Sends each byte on its own, with a turn of the channel's loop in between. */
    private static void sendMagicAndEnd(Socket from, int count, Recorder to) throws Exception {
        from.setTcpNoDelay(true);
        for (int i = 0; i < count; i++) {
            to.channel()
                    .eventLoop()
                    .schedule(() -> {}, 1, TimeUnit.MILLISECONDS)
                    .sync();
            from.getOutputStream().write(MAGIC[i]);
        }
        from.shutdownOutput();
    }

    private static void assertFailedUnread(Recorder recorder) throws Exception {
        recorder.awaitInactive();
        assertThat(recorder.hasRead()).isFalse();
        assertThat(recorder.events).singleElement().asString().contains("plain TCP connection", "Hawser");
    }

    private void assertSpeaksHawser(Recorder client) throws Exception {
        var _ = write(client.channel(), bytes(10, 3));
        Rig.await("a child to read", () -> children.stream().anyMatch(Recorder::hasRead));
        Recorder child = children.stream().filter(Recorder::hasRead).findAny().orElseThrow();
        assertThat(child.take(10)).isEqualTo(bytes(10, 3));
        var _ = write(child.channel(), bytes(10, 4));
        assertThat(client.take(10)).isEqualTo(bytes(10, 4));
        assertThat(client.channel().count(Counter.FRAMES_SENT)).isPositive();
        client.channel().close().sync();
        child.awaitInactive();
    }

    /** Copies both ways until the caller closes the sockets. */
    private static void relay(Socket one, Socket other) {
        Thread.ofVirtual().start(new FutureTask<>(() -> one.getInputStream().transferTo(other.getOutputStream())));
        Thread.ofVirtual().start(new FutureTask<>(() -> other.getInputStream().transferTo(one.getOutputStream())));
    }

    private static void exchangeOnTheNextSocket(ServerSocket server, Recorder client) throws Exception {
        try (Socket real = server.accept()) {
            write(client.channel(), bytes(100, 6)).sync();
            client.channel().shutdownOutput().sync();
            assertThat(real.getInputStream().readAllBytes()).isEqualTo(bytes(100, 6));
            real.getOutputStream().write(bytes(100, 7));
            assertThat(client.take(100)).isEqualTo(bytes(100, 7));
        }
        client.awaitInactive();
    }

    private static ServerSocket ordinaryServer() throws IOException {
        ServerSocket server = new ServerSocket(0, 10, InetAddress.getLoopbackAddress());
        server.setSoTimeout(60_000);
        return server;
    }

    private static Socket dial(Channel listener) throws IOException {
        Socket socket =
                new Socket(InetAddress.getLoopbackAddress(), ((InetSocketAddress) listener.localAddress()).getPort());
        socket.setSoTimeout(60_000);
        return socket;
    }

    private static Recorder connect(Bootstrap client, SocketAddress server) throws InterruptedException {
        Recorder recorder = new Recorder();
        client.clone().handler(recorder).connect(server).sync();
        return recorder;
    }

    private ServerBootstrap tolerantServer(Duration wait) {
        return loops.server().option(PLAIN_TCP, PlainTcp.WHEN_NEEDED).option(PLAIN_TCP_WAIT, wait);
    }

    private Bootstrap tolerantClient(Duration wait) {
        return loops.client().option(PLAIN_TCP, PlainTcp.WHEN_NEEDED).option(PLAIN_TCP_WAIT, wait);
    }

    private Channel listen(ServerBootstrap server) throws InterruptedException {
        return server.childHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel child) {
                        Recorder recorder = new Recorder();
                        child.pipeline().addLast(recorder);
                        children.add(recorder);
                    }
                })
                .bind()
                .sync()
                .channel();
    }

    private Recorder nextChild() throws InterruptedException {
        return Objects.requireNonNull(children.poll(Loops.PATIENCE_S, TimeUnit.SECONDS), "no child came");
    }
}
