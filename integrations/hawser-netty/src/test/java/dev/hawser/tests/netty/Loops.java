package dev.hawser.tests.netty;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Counter;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Resource;
import dev.hawser.WaitMode;
import dev.hawser.netty.HawserChannel;
import dev.hawser.netty.HawserIoHandler;
import dev.hawser.netty.HawserIoHandlerFactory;
import dev.hawser.netty.HawserServerChannel;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Rig;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** A server's and a client's event loops. Closing them checks which transport was used, and that nothing is left. */
final class Loops implements AutoCloseable {
    static final long PATIENCE_S = 60;

    final HawserIoHandlerFactory serverSide;
    final HawserIoHandlerFactory clientSide;
    final EventLoopGroup boss;
    final EventLoopGroup workers;
    final EventLoopGroup clients;

    private final HawserIoHandlerFactory bossSide;
    private final Medium medium;
    private boolean onOneTransport = true;

    Loops(Medium medium) {
        // The checked mode would add a copy, and the routing below chooses the addresses.
        Options options = medium.options()
                .set(Option.CHECKED, false)
                .set(Option.FROM, "")
                .set(Option.WAIT, WaitMode.SLEEP)
                .build();
        this.medium = medium;
        bossSide = HawserIoHandler.newFactory(options);
        serverSide = HawserIoHandler.newFactory(options);
        clientSide = HawserIoHandler.newFactory(options);
        boss = new MultiThreadIoEventLoopGroup(1, new DefaultThreadFactory("boss"), bossSide);
        workers = new MultiThreadIoEventLoopGroup(2, new DefaultThreadFactory("worker"), serverSide);
        clients = new MultiThreadIoEventLoopGroup(1, new DefaultThreadFactory("client"), clientSide);
    }

    ServerBootstrap server() {
        return new ServerBootstrap()
                .group(boss, workers)
                .channelFactory(this::newServerChannel)
                .localAddress(InetAddress.getLoopbackAddress(), 0);
    }

    Bootstrap client() {
        return new Bootstrap()
                .group(clients)
                .channelFactory(this::newChannel)
                .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 60_000);
    }

    HawserServerChannel newServerChannel() {
        return routed(new HawserServerChannel());
    }

    HawserChannel newChannel() {
        return routed(new HawserChannel());
    }

    /** For a test that changes the transport, or has an ordinary TCP peer. */
    void expectAnyTransport() {
        onOneTransport = false;
    }

    long count(Counter counter) {
        return serverSide.count(counter) + clientSide.count(counter);
    }

    /** Returns the kinds of all that the loops own. */
    List<String> kinds() {
        return java.util.stream.Stream.of(bossSide, serverSide, clientSide)
                .flatMap(side -> side.resources().stream())
                .flatMap(root -> root.flatten().stream())
                .map(Resource::kind)
                .toList();
    }

    static void shutDown(EventLoopGroup... groups) {
        for (EventLoopGroup group : groups) {
            var _ = group.shutdownGracefully(0, PATIENCE_S, TimeUnit.SECONDS);
        }
        for (EventLoopGroup group : groups) {
            assertThat(group.terminationFuture().awaitUninterruptibly(PATIENCE_S, TimeUnit.SECONDS))
                    .isTrue();
        }
    }

    @Override
    public void close() {
        // The boss may be handing a last child to the workers, and Netty logs an error if they have ended by then.
        shutDown(boss);
        shutDown(clients, workers);
        assertThat(List.of(bossSide, serverSide, clientSide))
                .allSatisfy(side -> assertThat(side.resources()).isEmpty());
        if (onOneTransport) {
            medium.assertOthersCarriedNothing(this::count);
            assertThat(count(medium.sent())).isGreaterThanOrEqualTo(count(Counter.BYTES_SENT));
        }
    }

    /** Netty's tests name the loopback address, which has no RDMA device. */
    private <C extends Channel> C routed(C channel) {
        if (medium == Medium.RDMA) {
            channel.pipeline().addFirst(new ChannelOutboundHandlerAdapter() {
                @Override
                public void bind(ChannelHandlerContext context, SocketAddress local, ChannelPromise promise) {
                    var _ = context.bind(
                            new InetSocketAddress(Rig.serverAddress(), ((InetSocketAddress) local).getPort()), promise);
                }

                @Override
                public void connect(
                        ChannelHandlerContext context,
                        SocketAddress remote,
                        SocketAddress local,
                        ChannelPromise promise) {
                    boolean toDevice = ((InetSocketAddress) remote)
                            .getAddress()
                            .getHostAddress()
                            .equals(Rig.serverAddress());
                    var _ = context.connect(
                            remote, toDevice ? new InetSocketAddress(Rig.clientAddress(), 0) : local, promise);
                }
            });
        }
        return channel;
    }
}
