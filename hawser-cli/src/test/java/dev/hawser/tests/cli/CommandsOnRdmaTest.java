package dev.hawser.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import dev.hawser.tests.support.Guest;
import dev.hawser.tests.support.Noise;
import dev.hawser.tests.support.Rig;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag(Rig.RDMA)
class CommandsOnRdmaTest {
    private static final int LARGEST_MTU = 4096;

    /** The long copy is made once, since how the queue pair was connected makes no difference to its length. */
    private static final int COPY_MEBIBYTES = Rig.setup().equals("direct") ? 64 : 8;

    /** A cold JVM under emulation can miss the default deadlines, and the copy would then start on TCP. */
    private static final String CAT =
            "cat --json --option handshake-timeout=60s --option upgrade-timeout=30s --option peer-timeout=120s --setup "
                    + Rig.setup() + " ";

    @TempDir
    Path folder;

    @Test
    @Tag(Rig.DIRECT)
    void theDemoFindsTheDevice() throws Exception {
        long before = Rig.packetsSent();
        JsonObject report = Run.report("demo --seconds 0.2 --setup " + Rig.setup());

        assertThat(report.get("transport").getAsString()).as("%s", report).isEqualTo("rdma");
        assertThat(report.has("fallback_reason")).isFalse();
        assertThat(report.get("open_resources").getAsInt()).isZero();
        assertThat(Rig.packetsSent() - before)
                .isGreaterThan(2 * report.get("bytes").getAsLong() / LARGEST_MTU);
    }

    @Test
    @Tag(Rig.IWARP)
    void theDemoFindsAnIwarpDevice() throws Exception {
        JsonObject report = Run.report("demo --seconds 0.2");

        assertThat(report.get("transport").getAsString()).as("%s", report).isEqualTo("rdma");
        assertThat(report.toString()).contains("iWARP");
        assertThat(report.get("open_resources").getAsInt()).isZero();
    }

    @Test
    @Tag(Rig.THOROUGH)
    void theDeviceQualifies() throws Exception {
        String patient = " --option handshake-timeout=60s --option upgrade-timeout=30s --option peer-timeout=120s";
        try (Run server = Run.start("serve --listen " + Rig.serverAddress() + ":0" + patient)) {
            JsonObject report = Run.report(
                    "qualify " + server.address() + " --seconds 0.3 --from " + Rig.clientAddress() + patient);
            assertThat(report.get("server").toString()).contains(Rig.serverDevice(), "driver", "firmware");
            assertThat(report.get("findings").getAsJsonArray())
                    .hasSize(14)
                    .noneMatch(finding -> finding.toString().contains("\"fail\""));
        }
    }

    /** There, a SEND that found no receive would end the path, and the rest would go over TCP. */
    @Test
    @Tag(Rig.IWARP)
    @Tag(Rig.GUEST)
    @Tag(Rig.THOROUGH)
    void aCopyIsIdenticalAndStaysOnIwarpUnderPacketLoss() throws Exception {
        try (Guest.Fault _ = Guest.packetLoss(0.5)) {
            assertCopiesWithoutTcp(Noise.file(folder, COPY_MEBIBYTES));
        }
    }

    /** The next test has the same for the direct set-up. */
    @Test
    @Tag(Rig.ROCE)
    @Tag(Rig.CM)
    void aCopyIsIdenticalAndNeverFindsTheReceiverNotReady() throws Exception {
        assertCopiesOverRdma();
    }

    @Test
    @Tag(Rig.GUEST)
    @Tag(Rig.DIRECT)
    @Tag(Rig.THOROUGH)
    void aCopyIsIdenticalAndStaysOnRdmaUnderPacketLoss() throws Exception {
        long gapsBefore = Rig.deviceCounters(Rig.serverDevice()).get("out_of_seq_request");
        try (Guest.Fault _ = Guest.packetLoss(2)) {
            assertCopiesOverRdma();
        }
        assertThat(Rig.deviceCounters(Rig.serverDevice()).get("out_of_seq_request"))
                .isGreaterThan(gapsBefore);
    }

    @Test
    @Tag(Rig.GUEST)
    @Tag(Rig.DIRECT)
    @Tag(Rig.THOROUGH)
    void withRoceBlockedAutoUsesTcpAndRdmaFailsWithTheReason() throws Exception {
        // Three cold JVMs share an emulated CPU here. UpgradeTest has the same with the default deadline.
        String patient = " --option handshake-timeout=120s --option peer-timeout=120s";
        try (Guest.Fault _ = Guest.roceBlocked();
                Run server = Run.start("serve --listen " + Rig.serverAddress() + ":0" + patient)) {

            String ping = "ping " + server.address() + " --from " + Rig.clientAddress() + " --json --setup "
                    + Rig.setup() + patient;
            try (Run auto = Run.start(ping);
                    Run rdma = Run.start(ping + " --transport rdma")) {
                assertThat(auto.exits(0).json().get("transport").getAsString()).isEqualTo("tcp");
                assertThat(auto.json().get("fallback_reason").getAsString()).contains("probe");
                assertThat(rdma.exits(1).errors()).hasLineCount(1).contains("probe");
            }
        }
    }

    private void assertCopiesOverRdma() throws Exception {
        Path data = Noise.file(folder, COPY_MEBIBYTES);
        long packetsBefore = Rig.packetsSent();
        long notReadyBefore = Rig.receiverNotReady();
        assertCopiesWithoutTcp(data);
        assertThat(Rig.packetsSent() - packetsBefore).isGreaterThan(Files.size(data) / LARGEST_MTU);
        assertThat(Rig.receiverNotReady()).isEqualTo(notReadyBefore);
    }

    private static void assertCopiesWithoutTcp(Path data) throws Exception {
        try (Run receiver = Run.start(CAT + "--listen " + Rig.serverAddress() + ":0");
                Run sender = Run.start(
                        CAT + receiver.address() + " --from " + Rig.clientAddress(),
                        builder -> builder.redirectInput(data.toFile()))) {
            receiver.endInput();
            for (Run end : List.of(sender, receiver)) {
                JsonObject report = end.exits(0).jsonOnErrors();
                assertThat(report.get("transport").getAsString())
                        .as("%s", report)
                        .isEqualTo("rdma");
                assertThat(report.get("tcp_bytes").getAsLong()).as("%s", report).isZero();
            }
            Rig.shell("cmp " + data + " " + receiver.outputFile());
        }
    }
}
