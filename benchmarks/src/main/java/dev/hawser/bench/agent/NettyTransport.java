package dev.hawser.bench.agent;

import dev.hawser.Options;
import dev.hawser.netty.HawserChannel;
import dev.hawser.netty.HawserIoHandler;
import dev.hawser.netty.HawserIoHandlerFactory;
import dev.hawser.netty.HawserServerChannel;
import io.netty.channel.Channel;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.SelectStrategy;
import io.netty.channel.ServerChannel;
import io.netty.channel.epoll.EpollDomainSocketChannel;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerDomainSocketChannel;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.util.ResourceLeakDetector;

/**
 * One event loop and its channel classes.
 *
 * @param proof throws if data took another way than was to be measured
 */
record NettyTransport(
        EventLoopGroup loop,
        Class<? extends ServerChannel> serverType,
        Class<? extends Channel> clientType,
        Runnable proof) {
    NettyTransport {
        ResourceLeakDetector.setLevel(ResourceLeakDetector.Level.DISABLED);
    }

    static NettyTransport epoll(boolean spin) {
        IoHandlerFactory factory = spin
                ? EpollIoHandler.newFactory(0, () -> (_, _) -> SelectStrategy.BUSY_WAIT)
                : EpollIoHandler.newFactory();
        return new NettyTransport(
                new MultiThreadIoEventLoopGroup(1, factory),
                EpollServerSocketChannel.class,
                EpollSocketChannel.class,
                () -> {});
    }

    static NettyTransport unix(boolean spin) {
        return new NettyTransport(
                epoll(spin).loop(), EpollServerDomainSocketChannel.class, EpollDomainSocketChannel.class, () -> {});
    }

    boolean isUnix() {
        return clientType == EpollDomainSocketChannel.class;
    }

    static NettyTransport hawser(Options options) {
        HawserIoHandlerFactory factory = HawserIoHandler.newFactory(options);
        return new NettyTransport(
                new MultiThreadIoEventLoopGroup(1, factory),
                HawserServerChannel.class,
                HawserChannel.class,
                () -> HawserLibrary.checkTransport(options, factory::count));
    }
}
