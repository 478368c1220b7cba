package dev.hawser.tests.netty;

import io.grpc.MethodDescriptor;
import io.grpc.MethodDescriptor.MethodType;
import io.grpc.ServerServiceDefinition;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;

/** A service with each kind of method, on plain bytes. */
final class GrpcService {
    static final MethodDescriptor<byte[], byte[]> ECHO = method("Echo", MethodType.UNARY);
    static final MethodDescriptor<byte[], byte[]> HANG = method("Hang", MethodType.UNARY);
    static final MethodDescriptor<byte[], byte[]> SPLIT = method("Split", MethodType.SERVER_STREAMING);
    static final MethodDescriptor<byte[], byte[]> JOIN = method("Join", MethodType.CLIENT_STREAMING);
    static final MethodDescriptor<byte[], byte[]> CHAT = method("Chat", MethodType.BIDI_STREAMING);

    final Semaphore hanging = new Semaphore(0);
    final Semaphore cancelled = new Semaphore(0);

    /** Passes a stream's messages on, and ignores its failure, which the other end sees too. */
    record Each(Consumer<byte[]> next, Runnable end) implements StreamObserver<byte[]> {
        @Override
        public void onNext(byte[] message) {
            next.accept(message);
        }

        @Override
        public void onError(Throwable error) {}

        @Override
        public void onCompleted() {
            end.run();
        }
    }

    ServerServiceDefinition definition() {
        return ServerServiceDefinition.builder("Test")
                .addMethod(ECHO, ServerCalls.asyncUnaryCall(GrpcService::answer))
                .addMethod(HANG, ServerCalls.asyncUnaryCall((_, reply) -> {
                    ((ServerCallStreamObserver<byte[]>) reply).setOnCancelHandler(cancelled::release);
                    hanging.release();
                }))
                .addMethod(SPLIT, ServerCalls.asyncServerStreamingCall((request, replies) -> {
                    for (byte each : request) {
                        replies.onNext(new byte[] {each});
                    }
                    replies.onCompleted();
                }))
                .addMethod(JOIN, ServerCalls.asyncClientStreamingCall(reply -> {
                    ByteArrayOutputStream joined = new ByteArrayOutputStream();
                    return new Each(joined::writeBytes, () -> answer(joined.toByteArray(), reply));
                }))
                .addMethod(
                        CHAT,
                        ServerCalls.asyncBidiStreamingCall(replies -> new Each(replies::onNext, replies::onCompleted)))
                .build();
    }

    private static void answer(byte[] message, StreamObserver<byte[]> reply) {
        reply.onNext(message);
        reply.onCompleted();
    }

    private static MethodDescriptor<byte[], byte[]> method(String name, MethodType type) {
        MethodDescriptor.Marshaller<byte[]> raw = new MethodDescriptor.Marshaller<>() {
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
        };
        return MethodDescriptor.newBuilder(raw, raw)
                .setType(type)
                .setFullMethodName("Test/" + name)
                .build();
    }
}
