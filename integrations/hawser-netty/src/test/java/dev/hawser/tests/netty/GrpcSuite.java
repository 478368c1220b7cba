package dev.hawser.tests.netty;

import static dev.hawser.tests.support.Noise.bytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.hawser.Counter;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Rig;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.Status;
import io.grpc.netty.GrpcSslContexts;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.StreamObserver;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.pkitesting.CertificateBuilder;
import io.netty.pkitesting.X509Bundle;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Arrays;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Unmodified grpc-java. Closing the loops shows which transport carried each test. */
@ExtendWith(Leaks.class)
abstract class GrpcSuite {
    private static final int LARGE = 16 << 20;

    final Loops loops;
    final BlockingQueue<byte[]> replies = new LinkedBlockingQueue<>();
    final CompletableFuture<Void> ended = new CompletableFuture<>();

    private final GrpcService service = new GrpcService();
    private Server server;
    private ManagedChannel channel;

    GrpcSuite(Medium medium) {
        loops = new Loops(medium);
    }

    @AfterEach
    void nothingIsLeft() throws InterruptedException {
        assertThat(channel.shutdownNow().awaitTermination(Loops.PATIENCE_S, TimeUnit.SECONDS))
                .isTrue();
        stopServer();
        loops.close();
        assertThat(loops.count(Counter.BYTES_SENT)).isPositive();
    }

    final void start() throws IOException {
        server = server(0).build().start();
        channel = client().usePlaintext().build();
    }

    final StreamObserver<byte[]> chat() {
        return ClientCalls.asyncBidiStreamingCall(
                call(GrpcService.CHAT), new GrpcService.Each(replies::add, () -> ended.complete(null)));
    }

    final void exchange(StreamObserver<byte[]> chat, byte[] message) throws InterruptedException {
        chat.onNext(message);
        assertThat(replies.poll(Loops.PATIENCE_S, TimeUnit.SECONDS)).isEqualTo(message);
    }

    @Test
    void allFourKindsOfCallWork() throws Exception {
        start();
        assertEchoes(bytes(100, 1));

        assertThat(ClientCalls.blockingServerStreamingCall(call(GrpcService.SPLIT), new byte[] {1, 2, 3}))
                .toIterable()
                .containsExactly(new byte[] {1}, new byte[] {2}, new byte[] {3});

        StreamObserver<byte[]> parts = ClientCalls.asyncClientStreamingCall(
                call(GrpcService.JOIN), new GrpcService.Each(replies::add, () -> {}));
        parts.onNext(new byte[] {4, 5});
        parts.onNext(new byte[] {6});
        parts.onCompleted();
        assertThat(replies.poll(Loops.PATIENCE_S, TimeUnit.SECONDS)).containsExactly(4, 5, 6);

        StreamObserver<byte[]> chat = chat();
        for (int i = 0; i < 10; i++) {
            exchange(chat, bytes(3000 * i, i));
        }
        chat.onCompleted();
        ended.get(Loops.PATIENCE_S, TimeUnit.SECONDS);
    }

    @Test
    @Tag(Rig.THOROUGH)
    void aDeadlineAndACancellationReachTheServerAndHarmNothing() throws Exception {
        start();
        Future<byte[]> abandoned = ClientCalls.futureUnaryCall(call(GrpcService.HANG), new byte[1]);
        assertThat(service.hanging.tryAcquire(Loops.PATIENCE_S, TimeUnit.SECONDS))
                .isTrue();
        assertThat(abandoned.cancel(true)).isTrue();
        assertThat(service.cancelled.tryAcquire(Loops.PATIENCE_S, TimeUnit.SECONDS))
                .isTrue();

        Throwable late = catchThrowable(() -> ClientCalls.blockingUnaryCall(
                channel, GrpcService.HANG, CallOptions.DEFAULT.withDeadlineAfter(1, TimeUnit.SECONDS), new byte[1]));
        assertThat(Status.fromThrowable(late).getCode()).isEqualTo(Status.Code.DEADLINE_EXCEEDED);
        assertEchoes(bytes(100, 2));
        assertThat(loops.clientSide.count(Counter.CONNECTIONS_OPENED)).isOne();
    }

    @Test
    @Tag(Rig.THOROUGH)
    void aMessageOf16MibGoesBothWays() throws Exception {
        start();
        assertEchoes(bytes(LARGE, 3));
        assertThat(loops.count(Counter.BYTES_SENT)).isGreaterThan(2L * LARGE);
    }

    @Test
    @Tag(Rig.THOROUGH)
    void tlsWorksOnTop() throws Exception {
        X509Bundle certificate = new CertificateBuilder()
                .subject("CN=hawser.test")
                .addSanDnsName("hawser.test")
                .setIsCertificateAuthority(true)
                .buildSelfSigned();
        server = server(0)
                .sslContext(GrpcSslContexts.configure(SslContextBuilder.forServer(certificate.toKeyManagerFactory()))
                        .build())
                .build()
                .start();
        channel = client().overrideAuthority("hawser.test")
                .sslContext(GrpcSslContexts.forClient()
                        .trustManager(certificate.getCertificate())
                        .build())
                .build();
        ClientCall<byte[], byte[]> call = call(GrpcService.ECHO);
        assertThat(ClientCalls.blockingUnaryCall(call, bytes(100_000, 4))).isEqualTo(bytes(100_000, 4));
        assertThat(call.getAttributes()
                        .get(io.grpc.Grpc.TRANSPORT_ATTR_SSL_SESSION)
                        .getProtocol())
                .startsWith("TLS");
    }

    @Test
    @Tag(Rig.THOROUGH)
    void aClientFindsItsServerAgainAfterARestart() throws Exception {
        start();
        int port = server.getPort();
        Future<byte[]> cut = ClientCalls.futureUnaryCall(call(GrpcService.HANG), new byte[1]);
        assertThat(service.hanging.tryAcquire(Loops.PATIENCE_S, TimeUnit.SECONDS))
                .isTrue();
        stopServer();
        assertThat(Status.fromThrowable(catchThrowable(cut::get)).getCode())
                .isIn(Status.Code.UNAVAILABLE, Status.Code.CANCELLED);

        server = server(port).build().start();
        assertEchoes(bytes(100, 5));
        assertThat(loops.clientSide.count(Counter.CONNECTIONS_OPENED)).isEqualTo(2);
    }

    private void assertEchoes(byte[] message) {
        assertThat(Arrays.mismatch(ClientCalls.blockingUnaryCall(call(GrpcService.ECHO), message), message))
                .isEqualTo(-1);
    }

    private ClientCall<byte[], byte[]> call(MethodDescriptor<byte[], byte[]> method) {
        return channel.newCall(
                method,
                CallOptions.DEFAULT.withWaitForReady().withDeadlineAfter(3 * Loops.PATIENCE_S, TimeUnit.SECONDS));
    }

    private void stopServer() throws InterruptedException {
        assertThat(server.shutdownNow().awaitTermination(Loops.PATIENCE_S, TimeUnit.SECONDS))
                .isTrue();
    }

    private NettyServerBuilder server(int port) {
        return NettyServerBuilder.forAddress(new InetSocketAddress(InetAddress.getLoopbackAddress(), port))
                .bossEventLoopGroup(loops.boss)
                .workerEventLoopGroup(loops.workers)
                .channelFactory(loops::newServerChannel)
                .maxInboundMessageSize(LARGE)
                .addService(service.definition());
    }

    private NettyChannelBuilder client() {
        return NettyChannelBuilder.forAddress(server.getListenSockets().getFirst())
                .eventLoopGroup(loops.clients)
                .channelFactory(loops::newChannel, InetSocketAddress.class)
                .maxInboundMessageSize(LARGE);
    }
}
