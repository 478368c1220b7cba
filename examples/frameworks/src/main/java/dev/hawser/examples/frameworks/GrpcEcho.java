package dev.hawser.examples.frameworks;

import dev.hawser.frameworks.HawserGrpc;
import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerBuilder;
import io.grpc.ServerServiceDefinition;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCalls;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.util.function.IntFunction;

/** gRPC, on grpc-netty. */
public class GrpcEcho implements Echo {
    private static final MethodDescriptor<byte[], byte[]> ECHO = MethodDescriptor.newBuilder(new Bytes(), new Bytes())
            .setType(MethodDescriptor.MethodType.UNARY)
            .setFullMethodName("Echo/Echo")
            .build();

    private final Server server;
    private final ManagedChannel channel;

    public GrpcEcho(String host) throws IOException {
        this(
                HawserGrpc.server(NettyServerBuilder.forAddress(new InetSocketAddress(host, 0))),
                port -> HawserGrpc.channel(NettyChannelBuilder.forAddress(host, port)));
    }

    GrpcEcho(ServerBuilder<?> builder, IntFunction<ManagedChannelBuilder<?>> channelTo) throws IOException {
        server = builder.addService(ServerServiceDefinition.builder("Echo")
                        .addMethod(ECHO, ServerCalls.asyncUnaryCall((request, reply) -> {
                            reply.onNext(request);
                            reply.onCompleted();
                        }))
                        .build())
                .build()
                .start();
        channel = channelTo.apply(server.getPort()).usePlaintext().build();
    }

    @Override
    public byte[] apply(byte[] request) {
        return ClientCalls.blockingUnaryCall(channel, ECHO, CallOptions.DEFAULT, request);
    }

    @Override
    public int port() {
        return server.getPort();
    }

    @Override
    public void close() {
        channel.shutdownNow();
        server.shutdownNow();
    }

    private static final class Bytes implements MethodDescriptor.Marshaller<byte[]> {
        @Override
        public InputStream stream(byte[] value) {
            return new ByteArrayInputStream(value);
        }

        @Override
        public byte[] parse(InputStream stream) {
            try {
                return stream.readAllBytes();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
