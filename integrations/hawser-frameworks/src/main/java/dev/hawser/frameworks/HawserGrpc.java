package dev.hawser.frameworks;

import dev.hawser.netty.HawserChannel;
import dev.hawser.netty.HawserLoops;
import dev.hawser.netty.HawserServerChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.ServerBuilder;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import java.net.InetSocketAddress;

/**
 * Turns gRPC's builders over to Hawser. Each method returns the builder that it was given, and throws {@link IllegalArgumentException} if that belongs to another of gRPC's transports.
 */
public final class HawserGrpc {
    private HawserGrpc() {}

    /** Puts a server on the {@linkplain HawserLoops#shared shared loops}. */
    public static <T extends ServerBuilder<?>> T server(T builder) {
        return server(builder, HawserLoops.shared());
    }

    /** Puts a server on loops that must outlast it. */
    public static <T extends ServerBuilder<?>> T server(T builder, HawserLoops loops) {
        as(NettyServerBuilder.class, builder)
                .bossEventLoopGroup(loops.group())
                .workerEventLoopGroup(loops.group())
                .channelType(HawserServerChannel.class);
        return builder;
    }

    /** Puts a channel on the {@linkplain HawserLoops#shared shared loops}. */
    public static <T extends ManagedChannelBuilder<?>> T channel(T builder) {
        return channel(builder, HawserLoops.shared());
    }

    /** Puts a channel on loops that must outlast it. */
    public static <T extends ManagedChannelBuilder<?>> T channel(T builder, HawserLoops loops) {
        as(NettyChannelBuilder.class, builder)
                .eventLoopGroup(loops.group())
                .channelType(HawserChannel.class, InetSocketAddress.class);
        return builder;
    }

    private static <T> T as(Class<T> type, Object builder) {
        if (!type.isInstance(builder)) {
            throw new IllegalArgumentException("this needs a " + type.getName() + ", and not a "
                    + builder.getClass().getName()
                    + "; hawser-frameworks is for grpc-netty, and hawser-grpc-shaded for grpc-netty-shaded");
        }
        return type.cast(builder);
    }
}
