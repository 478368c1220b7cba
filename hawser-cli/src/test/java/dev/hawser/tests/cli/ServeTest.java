package dev.hawser.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Message;
import dev.hawser.Node;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.HexFormat;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** One server on TCP takes every client here, and must end with nothing open. */
@Tag("slow")
class ServeTest {
    private static final Duration TIMEOUT = Duration.ofSeconds(30);
    private static final byte[] SINK_OF_64_BYTES = {2, 0, 0, 0, 64, 0, 0, 0};

    private static Run server;
    private static String address;

    @BeforeAll
    static void serve() throws Exception {
        server = Run.start("serve --listen 127.0.0.1:0 --transport tcp --json");
        address = server.address();
    }

    @AfterAll
    static void stopsCleanlyOnASignal() throws Exception {
        try (Run run = server) {
            run.process.toHandle().destroy();
            assertThat(run.exits(0).json().get("open_resources").getAsInt()).isZero();
            assertThat(run.errors()).doesNotContain("\tat ");
        }
    }

    @ParameterizedTest
    @CsvSource({"0, 0", "13, 13", "1.5MiB, 1572864"})
    void pingTimesEchoesOfAnySize(String size, int bytes) throws Exception {
        JsonObject report = Run.report("ping " + address + " --count 7 --size " + size);

        assertThat(report.get("transport").getAsString()).isEqualTo("tcp");
        assertThat(report.get("fallback_reason").getAsString()).isNotBlank();
        assertThat(report.get("size").getAsInt()).isEqualTo(bytes);
        assertThat(report.get("round_trips").getAsInt()).isEqualTo(7);
        assertThat(report.get("p50_us").getAsDouble())
                .isPositive()
                .isLessThanOrEqualTo(report.get("p99_us").getAsDouble());
        assertThat(report.get("open_resources").getAsInt()).isZero();
    }

    @ParameterizedTest
    @CsvSource({"latency, 64", "rate, 64", "bandwidth, 65536", "rate --size 0, 0", "latency --size 5m, 5242880"})
    void perfReportsWhatTheServerConfirmed(String test, long size) throws Exception {
        JsonObject report = Run.report("perf " + address + " --seconds 0.2 --warmup 0.1 --wait sleep --test " + test);

        long messages = report.get("messages").getAsLong();
        assertThat(messages).isPositive();
        assertThat(report.get("bytes").getAsLong()).isEqualTo(messages * size);
        assertThat(report.get("seconds").getAsDouble()).isGreaterThanOrEqualTo(0.2);
        assertThat(report.keySet())
                .contains(
                        "messages_per_second",
                        "bytes_per_second",
                        "heap_bytes_per_message",
                        "server_heap_bytes_per_message");
        assertThat(report.has("p99_us")).isEqualTo(test.startsWith("latency"));
    }

    @ParameterizedTest
    @CsvSource({"read, 1048576", "write --size 1, 1"})
    void perfMovesTheServersMemoryThroughItsLoopOnTcp(String test, long size) throws Exception {
        JsonObject report = Run.report("perf " + address + " --seconds 0.2 --warmup 0 --wait sleep --test " + test);

        assertThat(report.get("bytes").getAsLong())
                .isPositive()
                .isEqualTo(report.get("messages").getAsLong() * size)
                .isEqualTo(report.get("copied_bytes").getAsLong());
        assertThat(report.get("open_resources").getAsInt()).isZero();
    }

    @Test
    void soakLeavesNothingOpen() throws Exception {
        JsonObject report = Run.report("soak " + address + " --cycles 150 --seed 1 --option idle-trim=50ms");

        assertThat(report.get("cycles").getAsInt()).isEqualTo(150);
        assertThat(report.get("open_resources").getAsInt()).isZero();
    }

    @Test
    void aFailureIsOneLineAndAnErrorKey() throws Exception {
        try (Run ping = Run.start("ping " + address + " --transport rdma --json");
                Run second = Run.start("serve --listen " + address)) {
            assertThat(ping.exits(1).errors())
                    .hasLineCount(1)
                    .containsIgnoringCase("rdma")
                    .contains(ping.json().get("error").getAsString());
            assertThat(second.exits(1).errors()).hasLineCount(1).containsIgnoringCase("in use");
        }
    }

    @Test
    void aPlainMessageThatLooksLikeARequestIsEchoed() throws Exception {
        try (Node node = Node.open();
                Connection connection = node.connect(address)) {
            connection.send(SINK_OF_64_BYTES);
            try (Message echo = connection.receive(TIMEOUT)) {
                assertThat(echo.toByteArray()).isEqualTo(SINK_OF_64_BYTES);
            }
        }
    }

    @ParameterizedTest
    @CsvSource({
        "'', has 8 bytes",
        "0900000000000000, no operation 9",
        "02000000ffffffff, not -1",
        "02000000ffffff7f, not 2147483647"
    })
    void aBadRequestIsRefusedWithItsReason(String request, String reason) throws Exception {
        try (Node node = Node.open();
                Connection connection = node.connect(address);
                Message reply = connection.call(HexFormat.of().parseHex(request), TIMEOUT)) {
            assertThat(new String(reply.toByteArray(), StandardCharsets.UTF_8)).contains(reason);
        }
    }

    @Test
    void aWrongPayloadOrAStrangerEndsOnlyItsOwnConnection() throws Exception {
        try (Node node = Node.open();
                Socket stranger = new Socket()) {
            Connection connection = node.connect(address);
            connection.call(SINK_OF_64_BYTES, TIMEOUT).close();
            connection.send(new byte[64]);
            assertThat(connection.closed())
                    .failsWithin(TIMEOUT)
                    .withThrowableThat()
                    .withCauseInstanceOf(HawserException.Lost.class);

            stranger.connect(connection.remoteAddress());
            stranger.getOutputStream()
                    .write("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n".getBytes(StandardCharsets.US_ASCII));
        }
        assertThat(Run.report("ping " + address).get("round_trips").getAsInt()).isEqualTo(10);
    }

    @ParameterizedTest
    @CsvSource({"ping, true, damaged", "ping, false, no answer", "perf, false, unanswered"})
    void aPeerThatIsNotAServerIsFoundOut(String command, boolean answers, String cause) throws Exception {
        try (Node node = Node.open()) {
            Listener impostor = node.listen("127.0.0.1:0");
            impostor.onAccept(connection -> connection.onMessage(message -> {
                if (answers) {
                    byte[] bytes = message.toByteArray();
                    bytes[bytes.length / 2] ^= 1;
                    connection.send(bytes);
                }
            }));
            try (Run run = Run.start(
                    command + " 127.0.0.1:" + impostor.address().getPort() + (answers ? "" : " --timeout 0.2"))) {
                assertThat(run.exits(1).errors()).hasLineCount(1).contains(cause);
            }
        }
    }
}
