package dev.hawser.tests.netty;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.TransportMode;
import dev.hawser.netty.HawserChannel;
import dev.hawser.netty.HawserChannelOption;
import dev.hawser.netty.HawserIoHandler;
import dev.hawser.netty.PlainTcp;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Noise;
import dev.hawser.tests.support.Rig;
import dev.hawser.tests.support.Sneaky;
import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.AbstractByteBufAllocator;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelConfig;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.ConnectTimeoutException;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.FixedRecvByteBufAllocator;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import java.io.IOException;
import java.net.BindException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.SocketAddress;
import java.nio.channels.UnresolvedAddressException;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class TcpChannelTest extends ChannelSuite {
    TcpChannelTest() {
        super(Medium.TCP);
    }

    @Test
    void theTransportIsAvailableAndRefusesAnotherKindOfEventLoop() {
        assertThat(HawserIoHandler.isAvailable()).isTrue();
        assertThat(HawserIoHandler.unavailabilityCause()).isNull();
        EventLoopGroup nio = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
        try {
            assertThat(HawserIoHandler.isUsedBy(nio)).isFalse();
            assertThat(HawserIoHandler.isUsedBy(loops.workers)).isTrue();
            assertThat(HawserIoHandler.isUsedBy(loops.workers.next())).isTrue();
            assertThat(nio.register(new HawserChannel()).awaitUninterruptibly().cause())
                    .hasMessageContaining("incompatible event loop");
        } finally {
            Loops.shutDown(nio);
        }
    }

    @Test
    void largeDirectBuffersMayBeOverwrittenOnceWrittenThoughTheSocketIsFull() throws Exception {
        connect(
                loops.server().option(option(Option.WINDOW), 32 << 20),
                loops.client().option(option(Option.SEND_QUEUE), 32 << 20));
        byte[] sent = Noise.bytes(24 << 20, 1);
        HawserChannel client = atClient.channel();
        CompletableFuture<Void> release = new CompletableFuture<>();
        // The server stops only at the first bytes, when it has granted more than a socket holds for the first buffer.
        atServer.channel().pipeline().addFirst(new ChannelInboundHandlerAdapter() {
            @Override
            public void channelRead(ChannelHandlerContext context, Object bytes) {
                release.join();
                context.fireChannelRead(bytes);
            }
        });
        try {
            for (int at = 0, size; at < sent.length; at += size) {
                size = at == 0 ? 16 << 20 : Math.min(sent.length - at, 1 + at % 300_007);
                ByteBuf part = client.alloc().directBuffer(size).writeBytes(sent, at, size);
                var _ = client.write(part.retainedSlice())
                        .addListener(_ -> part.setZero(0, part.capacity()).release());
            }
            client.flush();
            Rig.await("a full socket", () -> client.count(Counter.CREDIT_STALLS) > 0);
        } finally {
            release.complete(null);
        }
        assertThat(Arrays.mismatch(atServer.take(sent.length), sent)).isEqualTo(-1);
    }

    @Test
    void failuresHaveTheTypesThatASocketGives() throws Exception {
        Channel listener = loops.server().childHandler(atServer).bind().sync().channel();
        assertThat(loops.server()
                        .childHandler(atServer)
                        .bind(listener.localAddress())
                        .await()
                        .cause())
                .isInstanceOf(BindException.class);
        assertThat(failureOf(
                        loops.client().option(HawserChannelOption.of(Option.TRANSPORT), TransportMode.RDMA),
                        listener.localAddress()))
                .isExactlyInstanceOf(ConnectException.class)
                .hasCauseInstanceOf(HawserException.RdmaUnavailable.class);
        assertThat(failureOf(loops.client().disableResolver(), InetSocketAddress.createUnresolved("localhost", 1)))
                .isInstanceOf(UnresolvedAddressException.class);
        try (BlackHole silent = new BlackHole()) {
            assertThat(failureOf(loops.client().option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 100), silent.address()))
                    .isInstanceOf(ConnectTimeoutException.class);
        }
        listener.close().sync();
        assertThat(failureOf(loops.client(), listener.localAddress())).isExactlyInstanceOf(ConnectException.class);
    }

    @Test
    void aClientDialsFromTheAddressAndPortThatItNames() throws Exception {
        Channel listener = loops.server().childHandler(atServer).bind().sync().channel();
        InetSocketAddress from;
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.ofLiteral("127.0.0.9"))) {
            from = (InetSocketAddress) free.getLocalSocketAddress();
        }
        loops.client().handler(atClient).connect(listener.localAddress(), from).sync();
        assertThat(atServer.channel().remoteAddress()).isEqualTo(from);
    }

    @Test
    void anOptionThatCannotApplySaysWhereItBelongs() throws Exception {
        ChannelConfig fresh = new HawserChannel().config();
        assertThat(fresh.setOption(option(Option.WINDOW), 4096)).isTrue();
        assertThat(fresh.getOptions())
                .containsEntry(option(Option.WINDOW), 4096)
                .containsKey(ChannelOption.TCP_NODELAY);
        assertThat(fresh.setOption(ChannelOption.SO_BROADCAST, true)).isFalse();
        assertThatThrownBy(() -> fresh.setOption(option(Option.WINDOW), 1))
                .hasMessageContaining("option window must be");
        assertThatThrownBy(() -> fresh.setOption(option(Option.HUGE_PAGES), true))
                .hasMessageContaining("newFactory");
        assertThatThrownBy(() -> fresh.setOption(HawserChannelOption.PLAIN_TCP_WAIT, Duration.ZERO))
                .hasMessageContaining("10 ms to 5 s");

        connect(loops.server().option(option(Option.WINDOW), 8192), loops.client());
        ChannelConfig child = atServer.channel().config();
        assertThat(child.getOption(option(Option.WINDOW))).isEqualTo(8192);
        assertThatThrownBy(() -> child.setOption(option(Option.WINDOW), 4096)).hasMessageContaining("not childOption");
    }

    @Test
    void aChannelReturnsToItsOwnEventLoopButToNoOther() throws Exception {
        connect(loops.server(), loops.client());
        HawserChannel client = atClient.channel();
        client.deregister().sync();
        write(atServer.channel(), Noise.bytes(10, 1)).sync();
        loops.clients.register(client).sync();
        assertThat(atClient.take(10)).isEqualTo(Noise.bytes(10, 1));

        client.deregister().sync();
        assertThat(loops.boss.register(client).await().cause()).hasMessageContaining("cannot move");
        atServer.awaitInactive();
    }

    @Test
    void aChildThatTheServerDropsOrNeverTakesIsReleased() throws Exception {
        Channel listener = loops.server()
                .option(ChannelOption.AUTO_READ, false)
                .childHandler(atServer)
                .bind()
                .sync()
                .channel();
        loops.client().handler(atClient).connect(listener.localAddress()).sync();
        Rig.await("an arrival", () -> loops.kinds().contains("arrival"));
        listener.close().sync();
        atClient.awaitInactive();
        assertThat(loops.kinds()).doesNotContain("arrival", "listening-socket");
        assertThat(atServer.active).isNotDone();
    }

    /** A client is connected before its server's pipeline hears of it, so a test can end while its child is on the way. */
    @Test
    void aChildThatIsHandedOnWhileTheLoopsEndIsClosed() throws Exception {
        CompletableFuture<Channel> child = new CompletableFuture<>();
        Channel listener = loops.server()
                .handler(new ChannelInboundHandlerAdapter() {
                    @Override
                    public void channelRead(ChannelHandlerContext context, Object accepted) {
                        child.complete((Channel) accepted);
                        Rig.await("the end", loops.boss::isShuttingDown);
                        Rig.await("the workers", () -> !loops.workers.isShuttingDown() || loops.workers.isTerminated());
                        context.fireChannelRead(accepted);
                    }
                })
                .childHandler(atServer)
                .bind()
                .sync()
                .channel();
        loops.client().handler(atClient).connect(listener.localAddress()).sync();
        Channel accepted = child.get(Loops.PATIENCE_S, TimeUnit.SECONDS);
        loops.close();
        assertThat(accepted.isOpen()).isFalse();
    }

    static Stream<Arguments> throwablesOnEachKindOfPipe() {
        return Stream.of(
                        new IOException("checked"), new Throwable("bare"), new OutOfMemoryError("Direct buffer memory"))
                .flatMap(
                        thrown -> Stream.of(PlainTcp.NEVER, PlainTcp.ALWAYS).map(plain -> Arguments.of(thrown, plain)));
    }

    @ParameterizedTest
    @MethodSource("throwablesOnEachKindOfPipe")
    void anAllocatorThatThrowsFailsOnlyItsChannel(Throwable thrown, PlainTcp plain) throws Exception {
        assertOnlyItsChannelFails(thrown, plain, ChannelOption.ALLOCATOR, new AbstractByteBufAllocator() {
            @Override
            public boolean isDirectBufferPooled() {
                return true;
            }

            @Override
            protected ByteBuf newHeapBuffer(int initialCapacity, int maxCapacity) {
                return newDirectBuffer(initialCapacity, maxCapacity);
            }

            @Override
            protected ByteBuf newDirectBuffer(int initialCapacity, int maxCapacity) {
                Sneaky.raise(thrown);
                return null;
            }
        });
    }

    @ParameterizedTest
    @MethodSource("throwablesOnEachKindOfPipe")
    void aReceiveAllocatorThatThrowsFailsOnlyItsChannel(Throwable thrown, PlainTcp plain) throws Exception {
        assertOnlyItsChannelFails(thrown, plain, ChannelOption.RECVBUF_ALLOCATOR, new FixedRecvByteBufAllocator(64) {
            @Override
            @SuppressWarnings("deprecation") // Netty's signature.
            public Handle newHandle() {
                return new MaxMessageHandle() {
                    @Override
                    public int guess() {
                        return 64;
                    }

                    @Override
                    public void reset(ChannelConfig config) {
                        Sneaky.raise(thrown);
                    }
                };
            }
        });
    }

    private <T> void assertOnlyItsChannelFails(Throwable thrown, PlainTcp plain, ChannelOption<T> option, T faulty)
            throws Exception {
        Bootstrap clients = loops.client().option(HawserChannelOption.PLAIN_TCP, plain);
        Channel listener = loops.server()
                .option(HawserChannelOption.PLAIN_TCP, plain)
                .childHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel child) {
                        var _ = write(child, Noise.bytes(10, 1));
                    }
                })
                .bind()
                .sync()
                .channel();
        Recorder victim = new Recorder();
        clients.clone()
                .option(option, faulty)
                .handler(victim)
                .connect(listener.localAddress())
                .sync();
        victim.awaitInactive();
        assertThat(victim.events).hasSize(1);
        Throwable told = (Throwable) victim.events.peek();
        if (thrown instanceof OutOfMemoryError) {
            assertThat(told)
                    .hasCauseInstanceOf(HawserException.Limit.class)
                    .rootCause()
                    .isSameAs(thrown);
        } else {
            assertThat(told).isSameAs(thrown);
        }
        clients.handler(atClient).connect(listener.localAddress()).sync();
        assertThat(atClient.take(10)).isEqualTo(Noise.bytes(10, 1));
    }

    private static Throwable failureOf(Bootstrap client, SocketAddress server) throws InterruptedException {
        ChannelFuture connecting = client.handler(new ChannelInboundHandlerAdapter())
                .connect(server)
                .await();
        connecting.channel().closeFuture().await();
        return connecting.cause();
    }
}
