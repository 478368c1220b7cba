package dev.hawser.bench.agent;

import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCalls;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.foreign.ValueLayout;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** grpc-java's unary calls, 32 at a time, one at a time or from {@link Callers}, on one connection, with both ends' work on their event loops. */
final class GrpcLibrary implements Library, MethodDescriptor.Marshaller<byte[]> {
    private static final int AT_ONCE = 32;

    private final NettyTransport transport;
    private final MethodDescriptor<byte[], byte[]> echo = MethodDescriptor.newBuilder(this, this)
            .setType(MethodDescriptor.MethodType.UNARY)
            .setFullMethodName("Bench/Echo")
            .build();
    private @Nullable ManagedChannel channel;

    GrpcLibrary(NettyTransport transport) {
        this.transport = transport;
    }

    @Override
    public int serve(InetAddress local) throws IOException {
        return NettyServerBuilder.forAddress(new InetSocketAddress(local, 0))
                .bossEventLoopGroup(transport.loop())
                .workerEventLoopGroup(transport.loop())
                .channelType(transport.serverType())
                .directExecutor()
                .addService(ServerServiceDefinition.builder("Bench")
                        .addMethod(echo, ServerCalls.asyncUnaryCall((request, reply) -> {
                            reply.onNext(request);
                            reply.onCompleted();
                        }))
                        .build())
                .build()
                .start()
                .getPort();
    }

    @Override
    public void dial(InetAddress from, InetSocketAddress server) {
        channel = NettyChannelBuilder.forAddress(server)
                .eventLoopGroup(transport.loop())
                .channelType(transport.clientType(), InetSocketAddress.class)
                .localSocketPicker(new NettyChannelBuilder.LocalSocketPicker() {
                    @Override
                    public SocketAddress createSocketAddress(SocketAddress remote, io.grpc.Attributes unused) {
                        return new InetSocketAddress(from, 0);
                    }
                })
                .directExecutor()
                .usePlaintext()
                .build();
    }

    @Override
    public Outcome run(String test, int size, long nanos) throws Exception {
        if (test.equals("callers")) {
            byte[] request = Checker.PATTERN.asSlice(0, size).toArray(ValueLayout.JAVA_BYTE);
            return Callers.run(nanos, () -> () -> callAndWait(request));
        }
        long startNs = System.nanoTime();
        List<Caller> callers = IntStream.range(0, test.equals("one-call") ? 1 : AT_ONCE)
                .mapToObj(_ -> new Caller(size, startNs + nanos))
                .toList();
        callers.forEach(Caller::call);
        long calls = 0;
        for (Caller caller : callers) {
            calls += Outcome.await(caller.total, nanos);
        }
        Outcome outcome = new Outcome(calls, System.nanoTime() - startNs);
        transport.proof().run();
        return outcome;
    }

    private void callAndWait(byte[] request) {
        CallOptions options = CallOptions.DEFAULT.withDeadlineAfter(1, TimeUnit.MINUTES);
        if (!Arrays.equals(
                request, ClientCalls.blockingUnaryCall(Objects.requireNonNull(channel), echo, options, request))) {
            throw new IllegalStateException("a call got a wrong reply");
        }
    }

    @Override
    public InputStream stream(byte[] value) {
        return new ByteArrayInputStream(value);
    }

    @Override
    public byte[] parse(InputStream stream) {
        try {
            return stream.readNBytes(stream.available());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Makes one call after another. */
    private final class Caller extends ClientCall.Listener<byte[]> {
        final CompletableFuture<Long> total = new CompletableFuture<>();

        private final byte[] request;
        private final long endNs;
        private long answered;

        Caller(int size, long endNs) {
            this.request = Checker.PATTERN.asSlice(0, size).toArray(ValueLayout.JAVA_BYTE);
            this.endNs = endNs;
        }

        void call() {
            ClientCall<byte[], byte[]> call = Objects.requireNonNull(channel).newCall(echo, CallOptions.DEFAULT);
            call.start(this, new Metadata());
            call.request(1);
            call.sendMessage(request);
            call.halfClose();
        }

        @Override
        public void onMessage(byte[] reply) {
            if (!Arrays.equals(reply, request)) {
                total.completeExceptionally(new IllegalStateException("a call got a wrong reply"));
            }
            answered++;
        }

        @Override
        public void onClose(Status status, Metadata trailers) {
            if (!status.isOk()) {
                total.completeExceptionally(status.asException());
            } else if (System.nanoTime() < endNs) {
                call();
            } else {
                total.complete(answered);
            }
        }
    }
}
