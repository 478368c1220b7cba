package dev.hawser.examples.frameworks;

import dev.hawser.grpc.shaded.HawserGrpc;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import java.io.IOException;
import java.net.InetSocketAddress;

/** The same service on grpc-netty-shaded. Only the imports differ. */
public final class ShadedGrpcEcho extends GrpcEcho {
    public ShadedGrpcEcho(String host) throws IOException {
        super(
                HawserGrpc.server(NettyServerBuilder.forAddress(new InetSocketAddress(host, 0))),
                port -> HawserGrpc.channel(NettyChannelBuilder.forAddress(host, port)));
    }
}
