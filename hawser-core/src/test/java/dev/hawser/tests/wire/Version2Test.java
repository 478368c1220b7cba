package dev.hawser.tests.wire;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.Listener;
import dev.hawser.Message;
import dev.hawser.Node;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.ControlCodec;
import dev.hawser.internal.wire.Service;
import dev.hawser.internal.wire.ServiceCodec;
import dev.hawser.tests.support.Jobs;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Bytes of wire version 2, as release 2.0.0 wrote them. They never change: a failure here is a break. */
class Version2Test {
    private static final Duration WAIT = Duration.ofSeconds(60);

    @ParameterizedTest
    @MethodSource("frames")
    void eachFrameIsReadAsRecordedAndWrittenTheSame(String line) throws Exception {
        List<String> parts = List.of(line.split(" ", 3));
        byte[] bytes = HexFormat.of().parseHex(parts.get(1));
        if (parts.getFirst().equals("control")) {
            Control frame = ControlCodec.decode(MemorySegment.ofArray(bytes), 0, bytes.length);
            assertThat(frame).hasToString(parts.getLast());
            assertThat(ControlCodec.encode(frame)).isEqualTo(bytes);
        } else {
            Service message = ServiceCodec.decode(bytes);
            assertThat(message).hasToString(parts.getLast());
            assertThat(ServiceCodec.encode(0, message)).isEqualTo(bytes);
        }
    }

    /** It sent a message, a long one on stream 3 and one in place, made a call, ended its output, and closed. */
    @Test
    void aRecordedClientIsUnderstood() throws Exception {
        try (Node node = Node.open();
                Socket old = new Socket()) {
            Listener listener = node.listen("127.0.0.1:0");
            old.connect(listener.address());
            CompletableFuture<Void> played = Jobs.async(() -> new Replay(old).play(recorded("client.bin")));
            Connection connection = listener.accept(WAIT);
            assertThat(connection.peerName()).isEqualTo("old-client");
            assertThat(connection.receive(WAIT).toByteArray()).asString().isEqualTo("first");
            assertThat(connection.stream(3).receive(WAIT).toByteArray())
                    .asString()
                    .isEqualTo("0123456789".repeat(7000));
            assertThat(connection.receive(WAIT).toByteArray()).asString().isEqualTo("sent itself");
            Message request = connection.receive(WAIT);
            assertThat(request.toByteArray()).asString().isEqualTo("question");
            request.reply("answer".getBytes(StandardCharsets.US_ASCII));
            assertThat(connection.receive(WAIT)).isNull();
            Jobs.await(played);
            Jobs.await(connection.closed());
        }
    }

    /** It sent a message, answered a call, ended its output, and closed. */
    @Test
    void aRecordedServerIsUnderstood() throws Exception {
        try (Node node = Node.open();
                ServerSocket port = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            CompletableFuture<Connection> dialled = node.connectAsync("127.0.0.1:" + port.getLocalPort());
            try (Socket old = port.accept()) {
                CompletableFuture<Void> played = Jobs.async(() -> new Replay(old).play(recorded("server.bin")));
                Connection connection = dialled.get(WAIT.toSeconds(), TimeUnit.SECONDS);
                assertThat(connection.peerName()).isEqualTo("old-server");
                assertThat(connection.receive(WAIT).toByteArray()).asString().isEqualTo("greeting");
                Message reply = connection.call("question".getBytes(StandardCharsets.US_ASCII), WAIT);
                assertThat(reply.toByteArray()).asString().isEqualTo("answer");
                assertThat(connection.receive(WAIT)).isNull();
                Jobs.await(played);
                Jobs.await(connection.closed());
            }
        }
    }

    static List<String> frames() throws IOException {
        return new String(recorded("frames.txt"), StandardCharsets.UTF_8)
                .lines()
                .toList();
    }

    private static byte[] recorded(String name) throws IOException {
        return Files.readAllBytes(java.nio.file.Path.of("src/test/wire-2", name));
    }
}
