package dev.hawser.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.Node;
import dev.hawser.tests.support.Noise;
import java.io.File;
import java.lang.ProcessBuilder.Redirect;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(value = 4, unit = TimeUnit.MINUTES, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
@Tag("slow")
class CatTest {
    private static final String LISTEN = "cat --listen 127.0.0.1:0 --transport tcp";
    private static final String IMPATIENT = " --option close-timeout=500ms";
    private static final Duration PAST_THE_CLOSE_TIMEOUT = Duration.ofMillis(1500);

    @TempDir
    Path folder;

    @Test
    void copiesBothWaysAtOnceAndKeepsItsReportOutOfTheData() throws Exception {
        Path there = Noise.file(folder, 64);
        Path back = Noise.file(folder, 9);
        try (Run listener = Run.start(LISTEN, builder -> builder.redirectInput(back.toFile()));
                Run dialler = Run.start(
                        "cat --json " + listener.address(), builder -> builder.redirectInput(there.toFile()))) {
            assertThat(Files.mismatch(there, listener.exits(0).outputFile())).isEqualTo(-1);
            assertThat(Files.mismatch(back, dialler.exits(0).outputFile())).isEqualTo(-1);
            assertThat(dialler.errors()).hasLineCount(1);
            assertThat(dialler.jsonOnErrors().get("bytes_sent").getAsLong()).isEqualTo(Files.size(there));
            assertThat(dialler.jsonOnErrors().get("bytes_received").getAsLong()).isEqualTo(Files.size(back));
        }
    }

    /** 1 MiB fits the window, so the sender leaves first; 5 MiB ends in the send queue; 12 MiB stops the sender. */
    @ParameterizedTest
    @ValueSource(ints = {1, 5, 12})
    void aSlowReaderGetsEverything(int mebibytes) throws Exception {
        Path data = Noise.file(folder, mebibytes);
        try (Run reader = Run.start(LISTEN + IMPATIENT, builder -> builder.redirectOutput(Redirect.PIPE));
                Run sender = Run.start(
                        "cat " + reader.address() + IMPATIENT, builder -> builder.redirectInput(data.toFile()))) {
            reader.endInput();
            assertReadsSlowly(reader, data);
            sender.exits(0);
        }
    }

    @Test
    void serveEchoesEverythingToASlowReader() throws Exception {
        Path data = Noise.file(folder, 5);
        try (Run server = Run.start("serve --listen 127.0.0.1:0" + IMPATIENT);
                Run cat = Run.start(
                        "cat " + server.address() + IMPATIENT,
                        builder -> builder.redirectInput(data.toFile()).redirectOutput(Redirect.PIPE))) {
            assertReadsSlowly(cat, data);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aDeadPeerEndsItWhileItsInputIsIdle(boolean peerHadHalfClosed) throws Exception {
        try (Run peer = Run.start(LISTEN);
                Run cat = Run.start(
                        "cat " + peer.address() + " --option peer-timeout=1h",
                        builder -> builder.redirectOutput(Redirect.PIPE))) {
            peer.type("x");
            assertThat(cat.process.getInputStream().read()).isEqualTo('x');
            if (peerHadHalfClosed) {
                peer.endInput();
                assertThat(cat.process.getInputStream().read()).isEqualTo(-1);
            }
            peer.process.toHandle().destroyForcibly();
            assertThat(cat.exits(1).errors()).hasLineCount(1);
        }
    }

    @Test
    void aFailedWriteFailsBothEnds() throws Exception {
        try (Run full = Run.start(LISTEN, builder -> builder.redirectOutput(new File("/dev/full")));
                Run sender = Run.start("cat " + full.address())) {
            sender.type("x");
            assertThat(full.exits(1).errors()).contains("cannot write to standard output");
            sender.exits(1);
        }
    }

    @Test
    void aFailedReadIsNeverACleanEndForThePeer() throws Exception {
        try (Run peer = Run.start(LISTEN);
                Run cat = Run.start(
                        "cat " + peer.address(),
                        builder -> builder.command().addAll(0, List.of("bash", "-c", "exec \"$@\" </", "-")))) {
            peer.endInput();
            assertThat(cat.exits(1).errors()).contains("cannot read standard input");
            peer.exits(1);
        }
    }

    @Test
    void aPeerThatClosesEarlyIsAFailureButItsDataIsKept() throws Exception {
        try (Node node = Node.open();
                Run cat = Run.start(LISTEN)) {
            try (Connection connection = node.connect(cat.address())) {
                connection.send("goodbye".getBytes(StandardCharsets.UTF_8));
            }
            assertThat(cat.exits(1).errors()).contains("before standard input had ended");
            assertThat(cat.output()).isEqualTo("goodbye");
        }
    }

    private static void assertReadsSlowly(Run run, Path data) throws Exception {
        byte[] expected = Files.readAllBytes(data);
        assertThat(run.process.getInputStream().read()).isEqualTo(expected[0] & 0xff);
        Thread.sleep(PAST_THE_CLOSE_TIMEOUT);
        byte[] rest = run.process.getInputStream().readAllBytes();
        assertThat(Arrays.mismatch(rest, 0, rest.length, expected, 1, expected.length))
                .isEqualTo(-1);
        run.exits(0);
    }
}
