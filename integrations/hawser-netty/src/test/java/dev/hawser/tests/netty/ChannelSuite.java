package dev.hawser.tests.netty;

import static dev.hawser.tests.support.Noise.bytes;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.netty.HawserChannel;
import dev.hawser.netty.HawserChannelOption;
import dev.hawser.tests.support.Baseline;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Rig;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.SimpleChannelInboundHandler;
import java.net.SocketException;
import java.nio.channels.ClosedChannelException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What Netty's own suite does not ask of a channel. */
@ExtendWith(Leaks.class)
abstract class ChannelSuite {
    final Recorder atServer = new Recorder();
    final Recorder atClient = new Recorder();
    final Loops loops;

    private final Medium medium;
    private final Baseline baseline;

    ChannelSuite(Medium medium) {
        this.medium = medium;
        this.baseline = new Baseline(medium);
        this.loops = new Loops(medium);
    }

    @AfterEach
    void nothingIsLeft() {
        loops.close();
        baseline.assertRestored();
    }

    static ChannelFuture write(Channel to, byte[] bytes) {
        return to.writeAndFlush(Unpooled.wrappedBuffer(bytes));
    }

    static <T> ChannelOption<T> option(Option<T> option) {
        return HawserChannelOption.of(option);
    }

    final Channel connect(ServerBootstrap server, Bootstrap client) throws Exception {
        Channel listener = server.childHandler(atServer).bind().sync().channel();
        client.handler(atClient).connect(listener.localAddress()).sync();
        atServer.channel();
        return listener;
    }

    @Test
    void bothEndsKnowTheirTransportWhenTheyBecomeActiveAndNoOtherThreadRuns() throws Exception {
        Channel listener = connect(loops.server(), loops.client());
        listener.close().sync();
        var _ = write(atClient.channel(), bytes(100, 1));
        assertThat(atServer.take(100)).isEqualTo(bytes(100, 1));

        for (HawserChannel end : List.of(atClient.channel(), atServer.channel())) {
            assertThat(end.transport().rdma()).as("%s", end.transport()).isEqualTo(medium == Medium.RDMA);
        }
        assertThat(atServer.channel().count(medium.received())).isGreaterThan(100);
        assertThat(atServer.channel().remoteAddress())
                .isEqualTo(atClient.channel().localAddress());
        assertThat(atServer.threads).allMatch(atServer.channel().eventLoop()::inEventLoop);
        assertThat(Rig.threads()).noneMatch(name -> name.startsWith("hawser-loop"));
    }

    @Test
    void aHandlerThatKeepsEveryBufferStillGetsManyWindowsOfData() throws Exception {
        connect(loops.server().option(option(Option.WINDOW), 16 * 1024), loops.client());
        byte[] sent = bytes(1 << 20, 2);
        var _ = write(atClient.channel(), sent);
        Rig.await("all of it", () -> loops.count(Counter.BYTES_RECEIVED) == sent.length);
        assertThat(atServer.take(sent.length)).isEqualTo(sent);
    }

    @Test
    void aChannelThatDoesNotReadHoldsUpItsWriterAndLosesNothingAtAClose() throws Exception {
        connect(
                loops.server().option(option(Option.WINDOW), 16 * 1024).childOption(ChannelOption.AUTO_READ, false),
                loops.client().option(option(Option.SEND_QUEUE), 128 * 1024));
        byte[] sent = bytes(1 << 20, 3);
        ChannelFuture written = write(atClient.channel(), sent).addListener(ChannelFutureListener.CLOSE);
        Rig.await("a stall", () -> loops.count(Counter.WINDOW_STALLS) > 0 && loops.count(Counter.BYTES_RECEIVED) > 0);
        assertThat(written.isDone()).isFalse();
        assertThat(atClient.channel().isWritable()).isFalse();
        assertThat(atServer.hasRead()).isFalse();
        assertThat(loops.count(Counter.BYTES_RECEIVED)).isLessThanOrEqualTo((16 + 64) * 1024);

        atServer.channel().config().setAutoRead(true);
        assertThat(atServer.take(sent.length)).isEqualTo(sent);
        atServer.awaitInactive();
        assertThat(written.isSuccess()).isTrue();
        assertThat(atServer.events).isEmpty();
    }

    @Test
    void manySmallBuffersOfEveryKindArriveInOrder() throws Exception {
        connect(loops.server().option(option(Option.WINDOW), 16 * 1024), loops.client());
        byte[] sent = bytes(300_000, 7);
        List<ChannelFuture> writes = new ArrayList<>();

        for (int at = 0, length; at < sent.length; at += length) {
            length = Math.min(writes.size() % 200, sent.length - at);
            ByteBuf heap = Unpooled.wrappedBuffer(sent, at, length);
            writes.add(atClient.channel()
                    .write(
                            switch (writes.size() % 3) {
                                case 0 -> heap;
                                case 1 ->
                                    atClient.channel()
                                            .alloc()
                                            .directBuffer(length)
                                            .writeBytes(heap);
                                default -> Unpooled.compositeBuffer().addComponent(true, heap);
                            }));
        }
        atClient.channel().flush();

        assertThat(atServer.take(sent.length)).isEqualTo(sent);
        writes.getLast().sync();
        assertThat(writes).allMatch(ChannelFuture::isSuccess);
    }

    @Test
    void aGracefulShutdownDeliversWhatWasWritten() throws Exception {
        connect(loops.server(), loops.client());
        byte[] sent = bytes(1 << 20, 4);
        write(atClient.channel(), sent).sync();
        Loops.shutDown(loops.clients);
        assertThat(loops.clientSide.resources()).isEmpty();
        assertThat(atServer.take(sent.length)).isEqualTo(sent);
        atServer.awaitInactive();
        assertThat(atServer.events).isEmpty();
    }

    @Test
    void aShutdownFailsTheWriteThatAPeerHasNoRoomForAndDeliversThoseBeforeIt() throws Exception {
        connect(
                loops.server().option(option(Option.WINDOW), 128 * 1024).childOption(ChannelOption.AUTO_READ, false),
                loops.client());
        write(atClient.channel(), bytes(100_000, 5)).sync();
        ChannelFuture tooMuch = write(atClient.channel(), bytes(200_000, 6));

        Loops.shutDown(loops.clients);

        assertThat(tooMuch.cause()).isInstanceOf(ClosedChannelException.class);
        atClient.awaitInactive();
        atServer.awaitInactive();
        assertThat(atServer.take(100_000)).isEqualTo(bytes(100_000, 5));
        atServer.discard();
    }

    @Test
    void aWriteThatWaitsForRoomFailsWhenThePeerAborts() throws Exception {
        connect(
                loops.server()
                        .option(option(Option.WINDOW), 1024)
                        .childOption(ChannelOption.AUTO_READ, false)
                        .childOption(ChannelOption.SO_LINGER, 0),
                loops.client().option(option(Option.SEND_QUEUE), 1024).option(ChannelOption.ALLOW_HALF_CLOSURE, true));
        ChannelFuture written = write(atClient.channel(), bytes(1 << 20, 6));
        Rig.await("a stall", () -> loops.count(Counter.WINDOW_STALLS) > 0);
        atServer.channel().close().sync();

        assertThat(written.await(Loops.PATIENCE_S, TimeUnit.SECONDS)).isTrue();
        assertThat(written.cause()).isInstanceOf(SocketException.class).hasCauseInstanceOf(HawserException.Lost.class);
        atClient.awaitInactive();
    }

    @Test
    void aChannelTalksToAConnectionOfTheCoreApi() throws Exception {
        try (Node node = Node.open(medium.options().build())) {
            Listener listener = node.listen(medium.host() + ":0");
            loops.client().handler(atClient).connect(listener.address()).sync();
            try (Connection connection = listener.accept(Duration.ofSeconds(Loops.PATIENCE_S))) {
                connection.send(new byte[0]);
                connection.send(bytes(300_000, 7));
                assertThat(atClient.take(300_000)).isEqualTo(bytes(300_000, 7));
                write(atClient.channel(), bytes(10, 8)).addListener(ChannelFutureListener.CLOSE);
                assertThat(java.nio.channels.Channels.newInputStream(connection.asChannel())
                                .readAllBytes())
                        .isEqualTo(bytes(10, 8));
            }
        }
    }

    @Test
    void connectionsThatComeAndGoAtAnyMomentLeaveOnlyTheListener() throws Exception {
        Channel listener = loops.server()
                .childHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel child) {
                        child.pipeline().addLast(new SimpleChannelInboundHandler<ByteBuf>() {
                            @Override
                            protected void channelRead0(ChannelHandlerContext context, ByteBuf in) {
                                var _ = context.writeAndFlush(in.retain());
                            }

                            @Override
                            public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
                                var _ = context.close();
                            }
                        });
                    }
                })
                .bind()
                .sync()
                .channel();
        loops.expectAnyTransport();
        SplittableRandom random = new SplittableRandom(1);
        long connectNs = 0;
        for (int i = 0; i < 40; i++) {
            long startNs = System.nanoTime();
            ChannelFuture connecting = loops.client()
                    .option(ChannelOption.SO_LINGER, i % 3 == 0 ? 0 : -1)
                    .handler(new ChannelInboundHandlerAdapter())
                    .connect(listener.localAddress());
            if (i < 3) {
                write(connecting.sync().channel(), bytes(5000, i)).sync();
                connectNs = System.nanoTime() - startNs;
            } else {
                LockSupport.parkNanos(random.nextLong(connectNs));
            }
            var _ = i % 2 == 0 && connecting.cancel(false)
                    ? connecting.channel().closeFuture().sync()
                    : connecting.channel().close().sync();
        }
        Rig.await(
                "no connection",
                () -> loops.kinds().stream()
                        .noneMatch(
                                Set.of("connection", "socket", "arrival", "queue-pair", "dial", "handshake")
                                        ::contains));
        assertThat(loops.count(medium.sent())).isPositive();
    }
}
