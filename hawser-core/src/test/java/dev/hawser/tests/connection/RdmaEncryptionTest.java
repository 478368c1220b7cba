package dev.hawser.tests.connection;

import static dev.hawser.tests.connection.Pair.PATIENCE;
import static dev.hawser.tests.support.Medium.RDMA;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Access;
import dev.hawser.Counter;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Region;
import dev.hawser.RemoteKey;
import dev.hawser.Secret;
import dev.hawser.tests.support.Authority;
import dev.hawser.tests.support.Baseline;
import dev.hawser.tests.support.Guest;
import dev.hawser.tests.support.Noise;
import dev.hawser.tests.support.Rig;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Captures the guest's wire while messages, calls and remote memory cross it, before, during and after a failover. */
@Tag(Rig.RDMA)
@Tag(Rig.GUEST)
class RdmaEncryptionTest {
    private static final String MARK = "<known payload>";
    private static final int LARGE = 6000;

    @TempDir
    private Path folder;

    private static Options.Builder options() {
        return RDMA.options()
                .set(Option.UPGRADE_TIMEOUT, Option.UPGRADE_TIMEOUT.defaultValue())
                .set(Option.PEER_TIMEOUT, PATIENCE);
    }

    @Test
    void withTlsNoneOfThePayloadShows() throws Exception {
        Options certificate = new Authority(folder, "ours").issue("node", "IP:" + Rig.serverAddress());
        assertThat(capture(options().build().overriddenBy(certificate), true).contains(MARK))
                .isFalse();
    }

    @Test
    void norWithASecretUnlessBothEndsAskForIt() throws Exception {
        Options.Builder options = options().set(Option.SECRET, Secret.of(Noise.bytes(32, 1)));
        assertThat(capture(options.build(), true).contains(MARK)).isFalse();
        assertThat(capture(options.set(Option.SECRET_ENCRYPTS, false).build(), false)
                        .contains(MARK))
                .isTrue();
    }

    private String capture(Options options, boolean sealed) throws Exception {
        Baseline baseline = new Baseline(RDMA);
        Path packets = Files.createTempFile(folder, "packets", null);
        Path log = Files.createTempFile(folder, "log", null);
        Process tcpdump = new ProcessBuilder(
                        "tcpdump",
                        "-Z",
                        "root",
                        "-i",
                        "veth1",
                        "-B",
                        "65536",
                        "-U",
                        "--immediate-mode",
                        "-s",
                        "70000",
                        "-w",
                        "-")
                .redirectOutput(packets.toFile())
                .redirectError(log.toFile())
                .start();
        long carried;
        try {
            Rig.await("the capture", () -> log.toFile().length() > 0);
            Pair pair = new Pair(RDMA, options);
            try {
                pair.server.onMessage(request -> request.reply(request));
                converse(pair, Counter.RDMA_BYTES_SENT, sealed);
                if (sealed) {
                    failOver(pair);
                }
                carried = pair.client.count(Counter.BYTES_SENT) + pair.client.count(Counter.BYTES_RECEIVED);
            } finally {
                pair.closeNodes();
            }
            Rig.await(
                    "all of the traffic in the capture", () -> packets.toFile().length() > carried);
        } finally {
            tcpdump.destroy();
            assertThat(tcpdump.waitFor(PATIENCE.toSeconds(), TimeUnit.SECONDS)).isTrue();
        }
        assertThat(Files.readString(log)).contains("\n0 packets dropped by kernel");
        baseline.assertRestored();
        return Files.readString(packets, StandardCharsets.ISO_8859_1);
    }

    private static void failOver(Pair pair) throws Exception {
        try (Guest.Fault _ = Rig.driver().equals("rxe") ? Guest.roceBlocked() : Guest.deviceRemoved()) {
            // Either path may carry this: a removed device works until the node hears of it.
            converse(pair, Counter.BYTES_SENT, true);
            Rig.await("the failover", () -> !pair.client.transport().rdma());
            converse(pair, Counter.TCP_BYTES_SENT, true);
        }
        Rig.await(
                "RDMA",
                () -> pair.client.transport().rdma() && pair.server.transport().rdma());
        converse(pair, Counter.RDMA_BYTES_SENT, true);
        assertThat(pair.client.count(Counter.FAILOVERS)).isPositive();
    }

    private static void converse(Pair pair, Counter carrier, boolean sealed) throws Exception {
        long before = pair.client.count(carrier);
        for (int copies : new int[] {1, 5, 6, 40, 300, LARGE}) {
            byte[] payload = MARK.repeat(copies).getBytes(StandardCharsets.US_ASCII);
            assertThat(pair.client.call(payload, PATIENCE).toByteArray()).isEqualTo(payload);
        }
        MemorySegment payload = MemorySegment.ofArray(MARK.repeat(LARGE).getBytes(StandardCharsets.US_ASCII));
        Region from = pair.clientNode.allocate(payload.byteSize());
        Region into = pair.clientNode.allocate(payload.byteSize());
        from.segment().copyFrom(payload);
        RemoteKey key = pair.serverNode
                .grant(PATIENCE)
                .expose(pair.server, pair.serverNode.allocate(payload.byteSize()), Access.READ_WRITE)
                .key();
        pair.client.write(key, 0, from, PATIENCE);
        pair.client.read(key, 0, into, PATIENCE);
        assertThat(into.segment().mismatch(payload)).isEqualTo(-1);
        assertThat(pair.client.callInPlace(PATIENCE, from).get().segment().mismatch(payload))
                .isEqualTo(-1);
        assertThat(pair.client.count(carrier) - before).isGreaterThan(payload.byteSize());
        assertThat(pair.client.count(Counter.RDMA_BYTES_WRITTEN) == 0).isEqualTo(sealed);
    }
}
