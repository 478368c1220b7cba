package dev.hawser.frameworks;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.netty.HawserChannel;
import dev.hawser.netty.HawserChannelOption;
import dev.hawser.netty.HawserIoHandler;
import dev.hawser.netty.HawserIoHandlerFactory;
import dev.hawser.netty.HawserServerChannel;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFactory;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.ServerChannel;
import io.netty.channel.socket.DatagramChannel;
import io.vertx.core.datagram.DatagramSocketOptions;
import io.vertx.core.net.TcpConfig;
import io.vertx.core.transport.Transport;
import org.jspecify.annotations.Nullable;

/** Hawser as a transport for {@code Vertx.builder().withTransport}. Vert.x owns the event loops. */
public final class HawserVertx implements Transport {
    private final HawserIoHandlerFactory factory;

    private HawserVertx(HawserIoHandlerFactory factory) {
        this.factory = factory;
    }

    /** Returns a transport whose options come from the system properties and the environment. */
    public static HawserVertx transport() {
        return transport(Options.defaults());
    }

    public static HawserVertx transport(Options options) {
        return new HawserVertx(HawserIoHandler.newFactory(options));
    }

    /** Returns what has the counters and the ledger. */
    public HawserIoHandlerFactory factory() {
        return factory;
    }

    @Override
    public String name() {
        return "hawser";
    }

    /** Always true. Making this transport throws instead, since Vert.x would go on with NIO. */
    @Override
    public boolean available() {
        return true;
    }

    @Override
    public @Nullable Throwable unavailabilityCause() {
        return null;
    }

    @Override
    public io.vertx.core.spi.transport.Transport implementation() {
        return new Channels(factory, NIO.implementation());
    }

    /** Datagrams are left to Vert.x's own NIO. */
    private record Channels(IoHandlerFactory ioHandlerFactory, io.vertx.core.spi.transport.Transport nio)
            implements io.vertx.core.spi.transport.Transport {
        @Override
        @SuppressWarnings("deprecation") // Vert.x's signature.
        public DatagramChannel datagramChannel(io.netty.channel.socket.InternetProtocolFamily family) {
            return nio.datagramChannel(family);
        }

        @Override
        public ChannelFactory<? extends DatagramChannel> datagramChannelFactory() {
            return nio.datagramChannelFactory();
        }

        @Override
        public void configure(DatagramChannel channel, DatagramSocketOptions options) {
            nio.configure(channel, options);
        }

        @Override
        public ChannelFactory<? extends Channel> channelFactory(boolean domainSocket) {
            refuse(domainSocket);
            return HawserChannel::new;
        }

        @Override
        public ChannelFactory<? extends ServerChannel> serverChannelFactory(boolean domainSocket) {
            refuse(domainSocket);
            return HawserServerChannel::new;
        }

        @Override
        public void configure(TcpConfig config, boolean domainSocket, ServerBootstrap bootstrap) {
            io.vertx.core.spi.transport.Transport.super.configure(config, domainSocket, bootstrap);
            if (config.isSoReusePort()) {
                bootstrap.option(HawserChannelOption.of(Option.REUSE_PORT), true);
            }
        }

        private static void refuse(boolean domainSocket) {
            if (domainSocket) {
                throw new IllegalArgumentException(
                        "Hawser has no domain sockets; on one host, it shares memory by itself");
            }
        }
    }
}
