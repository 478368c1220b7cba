package dev.hawser.tests.netty;

import static dev.hawser.netty.HawserChannelOption.PLAIN_TCP;
import static dev.hawser.tests.netty.ChannelSuite.write;
import static dev.hawser.tests.support.Noise.bytes;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Counter;
import dev.hawser.Option;
import dev.hawser.netty.HawserChannel;
import dev.hawser.netty.HawserIoHandler;
import dev.hawser.netty.HawserServerChannel;
import dev.hawser.netty.PlainTcp;
import dev.hawser.tests.support.ChildJvm;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Rig;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import java.net.InetAddress;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Channels whose {@code autoRead} is off. */
@ExtendWith(Leaks.class)
@Tag("slow")
class BackPressureTest {
    private final Loops loops = new Loops(Medium.TCP);
    private final UnpooledByteBufAllocator serverBuffers = new UnpooledByteBufAllocator(true);

    private record Ends(Channel client, Recorder server) {}

    enum Ending {
        CLOSE,
        ABORT,
        SHUT_INPUT,
        LEAVE_THE_LOOP_AND_CLOSE
    }

    @AfterEach
    void nothingIsLeft() {
        loops.close();
    }

    @ParameterizedTest
    @EnumSource(names = {"NEVER", "ALWAYS"})
    void aPausedChannelFillsBuffersOnlyForTheReadThatWasAskedFor(PlainTcp plain) throws Exception {
        Ends ends = connect(loops.server(), plain);
        HawserChannel server = ends.server.channel();
        byte[] sent = bytes(2 << 20, 1);
        ChannelFuture written = write(ends.client, sent);
        Rig.await(
                "bytes to wait",
                () -> plain == PlainTcp.NEVER ? written.isDone() : loops.count(Counter.BYTES_SENT) > 0);
        letItTurn(server);
        assertThat(serverBuffers.metric().usedDirectMemory()).isZero();

        server.read();
        Rig.await("a read", ends.server::hasRead);
        letItTurn(server);
        assertThat(serverBuffers.metric().usedDirectMemory()).isBetween(1L, 70_000L);

        server.config().setAutoRead(true);
        assertThat(ends.server.take(sent.length)).isEqualTo(sent);
    }

    @ParameterizedTest
    @CsvSource({"NEVER,0", "NEVER,10", "NEVER,3000000", "ALWAYS,0", "ALWAYS,10", "ALWAYS,20000"})
    void aPausedChannelSeesACloseAfterTheBytesBeforeIt(PlainTcp plain, int size) throws Exception {
        Ends ends = connect(loops.server(), plain);
        write(ends.client, bytes(size, 2)).sync();
        letItTurn(ends.server.channel());

        ends.client.close().sync();

        ends.server.awaitInactive();
        assertThat(ends.server.take(size)).isEqualTo(bytes(size, 2));
        assertThat(ends.server.events).isEmpty();
    }

    @ParameterizedTest
    @EnumSource(names = {"NEVER", "ALWAYS"})
    void aPausedChannelSeesAReset(PlainTcp plain) throws Exception {
        Ends ends = connect(loops.server(), plain);
        write(ends.client, bytes(10, 3)).sync();
        letItTurn(ends.server.channel());

        ends.client.config().setOption(ChannelOption.SO_LINGER, 0);
        ends.client.close().sync();

        ends.server.awaitInactive();
        assertThat(ends.server.take(10)).isEqualTo(bytes(10, 3));
        assertThat(ends.server.events).singleElement().isInstanceOf(SocketException.class);
    }

    /** Each write needs most of what the server may receive. The channels stay reachable, so no collection can help. */
    @ParameterizedTest
    @EnumSource
    void unreadBytesGoBackToTheBudgetAt(Ending ending) throws Exception {
        EventLoopGroup small = new MultiThreadIoEventLoopGroup(
                1,
                HawserIoHandler.newFactory(Medium.TCP
                        .options()
                        .set(Option.MEMORY_LIMIT, 512L * 1024)
                        .build()));
        List<Ends> all = new ArrayList<>();
        try {
            for (int i = 0; i < 8; i++) {
                Ends ends = connect(server(small), PlainTcp.NEVER);
                all.add(ends);
                HawserChannel server = ends.server.channel();
                assertThat(write(ends.client, bytes(300_000, i)).await(Loops.PATIENCE_S, TimeUnit.SECONDS))
                        .as("room for write %d", i)
                        .isTrue();
                server.read();
                ends.server.take(1);
                server.config().setOption(ChannelOption.SO_LINGER, ending == Ending.ABORT ? 0 : -1);
                if (ending == Ending.LEAVE_THE_LOOP_AND_CLOSE) {
                    server.deregister().sync();
                }
                (ending == Ending.SHUT_INPUT ? server.shutdownInput() : server.close()).sync();
            }
        } finally {
            Loops.shutDown(small);
        }
        assertThat(all).noneMatch(ends -> ends.server.hasRead());
    }

    @Test
    void pausedChannelsHoldBackManyTimesTheHeap() {
        assertThat(ChildJvm.runWithLibraries(
                        "-Xmx48m -XX:MaxDirectMemorySize=48m -XX:TieredStopAtLevel=1", Uploads.class, ""))
                .contains("received " + (long) Uploads.CLIENTS * Uploads.SIZE);
    }

    private static ServerBootstrap server(EventLoopGroup group) {
        return new ServerBootstrap()
                .group(group)
                .channel(HawserServerChannel.class)
                .localAddress(InetAddress.getLoopbackAddress(), 0);
    }

    private static void letItTurn(Channel channel) throws InterruptedException {
        channel.eventLoop().schedule(() -> {}, 50, TimeUnit.MILLISECONDS).sync();
    }

    private Ends connect(ServerBootstrap server, PlainTcp plain) throws Exception {
        Recorder atServer = new Recorder();
        Channel listener = server.option(PLAIN_TCP, plain)
                .childOption(ChannelOption.AUTO_READ, false)
                .childOption(ChannelOption.ALLOCATOR, serverBuffers)
                .childHandler(atServer)
                .bind()
                .sync()
                .channel();
        Channel client = loops.client()
                .option(PLAIN_TCP, plain)
                .handler(new Recorder())
                .connect(listener.localAddress())
                .sync()
                .channel();
        atServer.channel();
        return new Ends(client, atServer);
    }

    /** Clients upload to a server that reads only once they are held up. */
    static final class Uploads {
        static final int CLIENTS = 40;
        static final int SIZE = 5 << 20;

        private Uploads() {}

        public static void main(String[] args) throws Exception {
            EventLoopGroup group = new MultiThreadIoEventLoopGroup(
                    2, HawserIoHandler.newFactory(Medium.TCP.options().build()));
            try {
                System.out.println("received " + upload(group));
            } finally {
                Loops.shutDown(group);
            }
        }

        private static long upload(EventLoopGroup group) throws InterruptedException {
            AtomicLong received = new AtomicLong();
            Queue<Channel> children = new ConcurrentLinkedQueue<>();
            Channel listener = server(group)
                    .childOption(ChannelOption.AUTO_READ, false)
                    .childHandler(new ChannelInitializer<>() {
                        @Override
                        protected void initChannel(Channel child) {
                            children.add(child);
                            child.pipeline().addLast(new SimpleChannelInboundHandler<ByteBuf>() {
                                @Override
                                protected void channelRead0(ChannelHandlerContext context, ByteBuf in) {
                                    received.addAndGet(in.readableBytes());
                                }
                            });
                        }
                    })
                    .bind()
                    .sync()
                    .channel();
            ByteBuf upload = Unpooled.directBuffer(SIZE).writerIndex(SIZE);
            List<HawserChannel> clients = new ArrayList<>();
            for (int i = 0; i < CLIENTS; i++) {
                Channel client = new Bootstrap()
                        .group(group)
                        .channel(HawserChannel.class)
                        .handler(new ChannelInboundHandlerAdapter())
                        .connect(listener.localAddress())
                        .sync()
                        .channel();
                client.writeAndFlush(upload.retainedDuplicate()).addListener(ChannelFutureListener.CLOSE);
                clients.add((HawserChannel) client);
            }
            // One or two uploads fit the node's budget whole.
            Rig.await(
                    "stalls",
                    () -> clients.stream()
                                    .filter(client -> client.count(Counter.WINDOW_STALLS) > 0)
                                    .count()
                            >= CLIENTS - 2);
            Rig.await("every child", () -> children.size() == CLIENTS);
            children.forEach(child -> child.config().setAutoRead(true));
            Rig.await("the end", () -> children.stream().noneMatch(Channel::isOpen));
            return received.get();
        }
    }
}
