package dev.hawser.examples.grpc;

import dev.hawser.netty.HawserChannel;
import dev.hawser.netty.HawserServerChannel;
import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerServiceDefinition;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCalls;
import io.netty.channel.EventLoopGroup;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.charset.StandardCharsets;
import java.time.Duration;

/** Greets by name. The event loops come from {@code HawserIoHandler.newFactory()}, and the caller shuts them down. */
public final class Greeter {
    private static final MethodDescriptor<String, String> GREET = MethodDescriptor.newBuilder(new Text(), new Text())
            .setType(MethodDescriptor.MethodType.UNARY)
            .setFullMethodName("Greeter/Greet")
            .build();

    private Greeter() {}

    public static Server serve(EventLoopGroup group, InetSocketAddress local) throws IOException {
        return NettyServerBuilder.forAddress(local)
                .bossEventLoopGroup(group)
                .workerEventLoopGroup(group)
                .channelType(HawserServerChannel.class)
                .addService(ServerServiceDefinition.builder("Greeter")
                        .addMethod(GREET, ServerCalls.asyncUnaryCall((name, reply) -> {
                            reply.onNext("Hello, " + name);
                            reply.onCompleted();
                        }))
                        .build())
                .build()
                .start();
    }

    public static ManagedChannel dial(EventLoopGroup group, SocketAddress server) {
        return NettyChannelBuilder.forAddress(server)
                .eventLoopGroup(group)
                .channelType(HawserChannel.class, InetSocketAddress.class)
                .usePlaintext()
                .build();
    }

    public static String greet(ManagedChannel channel, String name, Duration timeout) {
        return ClientCalls.blockingUnaryCall(channel, GREET, CallOptions.DEFAULT.withDeadlineAfter(timeout), name);
    }

    private static final class Text implements MethodDescriptor.Marshaller<String> {
        @Override
        public InputStream stream(String value) {
            return new ByteArrayInputStream(value.getBytes(StandardCharsets.UTF_8));
        }

        @Override
        public String parse(InputStream stream) {
            try {
                return new String(stream.readAllBytes(), StandardCharsets.UTF_8);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
