package dev.hawser.tests.interop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Secret;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.interop.ceph.CephListener;
import dev.hawser.interop.ceph.CephMessenger;
import dev.hawser.interop.ceph.CephStream;
import dev.hawser.testkit.sim.rdma.Profile;
import dev.hawser.tests.support.Noise;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The exact bytes of Ceph's wire, and peers that misbehave, on the simulator. */
class CephWireTest {
    private final Stage stage = new Stage(1, Profile.MLX5);
    private final CephMessenger ceph = CephMessenger.on(
                    stage.server.node(),
                    Options.builder()
                            .set(Option.SERVICE_LEVEL, 3)
                            .set(Option.TRAFFIC_CLASS, 96)
                            .build())
            .withBufferSize(1024);
    private final CephListener listener = ceph.listen(Stage.SERVER);
    private final HandCeph peer = new HandCeph(stage);

    CephWireTest() throws Exception {}

    @AfterEach
    void nothingIsLeft() throws Exception {
        try (stage) {
            peer.end.close();
            stage.await(listener.closeAsync());
            stage.awaitBaseline(stage.server);
            stage.finish();
        }
    }

    private CephStream accept() {
        return stage.await(listener.acceptAsync(Duration.ofSeconds(1)));
    }

    @Test
    void theRecordsTheRouteAndTheSendsAreAsDescribed() throws Exception {
        peer.end.receive(8, 1024);
        assertThat(peer.connect())
                .matches(
                        "0000:[0-9a-f]{8}:[0-9a-f]{8}:%08x:0{20}ffffc0000202\0".formatted(peer.end.queuePair.number()));
        List<Transition> steps = stage.serverHost.device().transitions();
        Transition.ReadyToReceive ready = (Transition.ReadyToReceive) steps.get(1);
        assertThat(List.of(
                        ready.mtu(),
                        ready.route().hopLimit(),
                        ready.route().serviceLevel(),
                        ready.route().trafficClass()))
                .containsExactly(1024, 6, 3, 96);
        assertThat(ready.route().global()).isTrue();

        CephStream stream = accept();
        stream.write(ByteBuffer.wrap(Noise.bytes(1500, 1)));
        CompletableFuture<Void> closed = stream.closeAsync();
        assertThat(peer.end.next()).isEqualTo(Arrays.copyOf(Noise.bytes(1500, 1), 1024));
        assertThat(peer.end.next()).isEqualTo(Arrays.copyOfRange(Noise.bytes(1500, 1), 1024, 1500));
        assertThat(peer.end.next()).isEmpty();
        stage.await(closed);
        assertThatThrownBy(() -> stream.read(ByteBuffer.allocate(1))).isInstanceOf(ClosedChannelException.class);
        assertThatThrownBy(() -> stream.write(ByteBuffer.allocate(1))).isInstanceOf(ClosedChannelException.class);
    }

    @Test
    void aStreamThatComesUpAfterItsCallerGaveUpIsReleased() {
        CephMessenger.on(stage.client.node())
                .withBufferSize(1024)
                .connectAsync(Stage.SERVER)
                .completeExceptionally(new TimeoutException());
        stage.sim.runFor(Duration.ofSeconds(1));
        assertThat(stage.client.node().count(Counter.CONNECTIONS_OPENED)).isOne();
        stage.awaitBaseline(stage.client);
    }

    @Test
    void aFullWindowHoldsThePeerUpAndWhatArrivedOutlivesItsClose() throws Exception {
        peer.connect();
        CephStream stream = accept();
        for (int i = 0; i < 20; i++) {
            peer.end.send(Noise.bytes(1000, i));
        }
        peer.end.send(new byte[0]);
        assertThat(stream.count(Counter.BYTES_RECEIVED)).isBetween(8000L, 13_000L);
        for (int i = 0; i < 20; i++) {
            ByteBuffer piece = ByteBuffer.allocate(1000);
            stream.read(piece, Duration.ZERO);
            assertThat(piece.array()).isEqualTo(Noise.bytes(1000, i));
            stage.pause();
        }
        assertThat(stream.closed()).isCompleted();
        assertThat(stream.read(ByteBuffer.allocate(1))).isEqualTo(-1);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"split", "repeated", "truncated", "malformed", "no GID", "out of turn", "wrong last", "silent"})
    void aBadRecordFailsThatConnectionAlone(String fault) throws Exception {
        CephStream good = stage.await(
                CephMessenger.on(stage.client.node()).withBufferSize(1024).connectAsync(Stage.SERVER));
        CephStream served = accept();
        String record = peer.record(0);
        switch (fault) {
            case "split" ->
                List.of(record.substring(0, 30), record.substring(30)).forEach(peer::write);
            case "repeated" -> peer.write(record + record);
            case "truncated" -> {
                peer.write(record.substring(0, 64));
                peer.hangUp();
            }
            case "malformed" -> peer.write(record.replace("abc", "a\nc"));
            case "no GID" -> peer.write(record.substring(0, 32) + "0".repeat(32) + "\0");
            case "out of turn" -> peer.write(peer.record(5));
            case "wrong last" -> {
                peer.greet();
                peer.write(record);
            }
            default -> peer.greet();
        }
        assertThat(stage.failureOf(listener.acceptAsync(Duration.ofSeconds(11))))
                .isInstanceOf(HawserException.Timeout.class);
        assertThat(stage.server.node().count(Counter.HANDSHAKE_ERRORS)).isOne();

        good.write(ByteBuffer.allocate(10));
        stage.await(good.closeAsync());
        assertThat(served.read(ByteBuffer.allocate(20))).isEqualTo(10);
    }

    @Test
    void aRecordAfterTheHandshakeIsAFault() throws Exception {
        peer.connect();
        peer.write(peer.record(0));
        assertThat(stage.failureOf(accept().closed())).isInstanceOf(HawserException.Protocol.class);
    }

    @Test
    void theEndOfTheSocketWithoutAnEmptySendIsALoss() throws Exception {
        peer.connect();
        CephStream stream = accept();
        peer.hangUp();
        peer.end.send(new byte[3]);
        assertThat(stage.failureOf(stream.closed())).isInstanceOf(HawserException.Lost.class);
        assertThat(stream.read(ByteBuffer.allocate(9))).isEqualTo(3);
        assertThatThrownBy(() -> stream.read(ByteBuffer.allocate(9))).isInstanceOf(HawserException.Lost.class);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aPeerThatPostsNoReceiveEndsAtTheDeadline(boolean closing) throws Exception {
        peer.connect();
        CephStream stream = accept();
        stream.write(ByteBuffer.allocate(10));
        CompletableFuture<Void> closed = closing ? stream.closeAsync() : stream.closed();
        assertThat(stage.timeUntil(closed).toSeconds()).isEqualTo(closing ? 5 : 20);
        assertThat(closed.exceptionNow()).hasMessageContaining(closing ? "close-timeout" : "peer-timeout");
    }

    @Test
    void aSendThatDoesNotFitNamesTheSetting() throws Exception {
        peer.end.receive(1, 100).poll();
        peer.connect();
        CephStream stream = accept();
        stream.write(ByteBuffer.allocate(101));
        assertThat(stage.failureOf(stream.closed())).hasMessageContaining("ms_async_rdma_buffer_size");
    }

    @Test
    void optionsThatTheWireCannotHonourAreRefused() {
        assertThatThrownBy(() -> CephMessenger.on(
                        stage.client.node(),
                        Options.builder()
                                .set(Option.SECRET, Secret.of(new byte[16]))
                                .build()))
                .hasMessageContaining("no authentication");
        assertThatThrownBy(() -> CephMessenger.on(
                        stage.client.node(),
                        Options.builder().set("transport", "tcp").build()))
                .hasMessageContaining("no fallback");
        assertThatThrownBy(() -> ceph.withBufferSize(5)).hasMessageContaining("1 KiB to 4 MiB");
    }
}
