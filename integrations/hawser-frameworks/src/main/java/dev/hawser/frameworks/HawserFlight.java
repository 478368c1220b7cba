package dev.hawser.frameworks;

import dev.hawser.netty.HawserLoops;
import dev.hawser.netty.HawserServerChannel;
import org.apache.arrow.flight.FlightClient;
import org.apache.arrow.flight.FlightGrpcUtils;
import org.apache.arrow.flight.FlightServer;
import org.apache.arrow.flight.Location;
import org.apache.arrow.flight.grpc.NettyClientBuilder;
import org.apache.arrow.memory.BufferAllocator;

/** Puts Arrow Flight's servers and clients on Hawser. */
public final class HawserFlight {
    private HawserFlight() {}

    /** Puts a server on the {@linkplain HawserLoops#shared shared loops}, and returns its builder. */
    public static FlightServer.Builder server(FlightServer.Builder builder) {
        return server(builder, HawserLoops.shared());
    }

    /** Puts a server on loops that must outlast it, and returns its builder. */
    public static FlightServer.Builder server(FlightServer.Builder builder, HawserLoops loops) {
        return builder.transportHint("netty.channelType", HawserServerChannel.class)
                .transportHint("netty.bossEventLoopGroup", loops.group())
                .transportHint("netty.workerEventLoopGroup", loops.group());
    }

    /** Returns a client on the {@linkplain HawserLoops#shared shared loops}. */
    public static FlightClient client(BufferAllocator allocator, Location location) {
        return client(new NettyClientBuilder(allocator, location), HawserLoops.shared());
    }

    /** Returns a client on loops that must outlast it. This builder has the settings of {@code FlightClient.Builder}, which hides its channel. */
    public static FlightClient client(NettyClientBuilder builder, HawserLoops loops) {
        return FlightGrpcUtils.createFlightClient(
                builder.allocator(), HawserGrpc.channel(builder.build(), loops).build(), builder.middleware());
    }
}
