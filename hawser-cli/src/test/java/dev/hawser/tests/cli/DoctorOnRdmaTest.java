package dev.hawser.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import dev.hawser.Node;
import dev.hawser.tests.support.Guest;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Rig;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** {@code doctor} in the guest, whole and broken. */
@Tag(Rig.RDMA)
@Tag(Rig.GUEST)
@Tag(Rig.DIRECT)
class DoctorOnRdmaTest {
    @Test
    void aHealthyHostMovesDataOverRdma() throws Exception {
        JsonObject report = Run.report("doctor");
        assertThat(report.get("rdma_bytes").getAsLong()).isGreaterThanOrEqualTo(2 << 20);
        assertThat(report.get("findings").toString())
                .contains("RoCE v2", "MTU", "unlimited")
                .doesNotContain("\"warn\"");
    }

    @Test
    void aContainerWithoutDeviceFilesOrMemlockIsToldOfBoth() throws Exception {
        assertThat(confined("mount -t tmpfs none /dev/infiniband; ulimit -l 64"))
                .contains(
                        "uverbs0 is missing",
                        "--device /dev/infiniband",
                        "64 KiB is less",
                        "LimitMEMLOCK",
                        "through shared memory");
    }

    @Test
    @Tag(Rig.THOROUGH)
    void aMissingLibraryIsNamed() throws Exception {
        assertThat(confined("mount --bind /dev/null /usr/lib/*/libibverbs.so.1"))
                .contains("libibverbs.so.1", "apt install", "through shared memory");
    }

    @Test
    @Tag(Rig.THOROUGH)
    void aBlockedPathIsFoundAtItsRdmaStep() throws Exception {
        try (Node server = Node.open(Medium.RDMA.options().build());
                Guest.Fault _ = Guest.roceBlocked()) {
            int port = server.listen(Rig.serverAddress() + ":0").address().getPort();
            JsonObject report = Run.report("doctor --option handshake-timeout=60s --from " + Rig.clientAddress() + " "
                    + Rig.serverAddress() + ":" + port);
            assertThat(report.get("transport").getAsString()).isEqualTo("tcp");
            assertThat(report.get("findings").toString()).contains("speaks Hawser", "UDP port 4791");
        }
    }

    /** Runs it with its own mounts, and without the right to pin at will. */
    private static String confined(String breakage) throws Exception {
        try (Run run = Run.start(
                "doctor",
                builder -> builder.command()
                        .addAll(
                                0,
                                List.of(
                                        "unshare",
                                        "-m",
                                        "bash",
                                        "-ec",
                                        breakage + "; exec setpriv --bounding-set -ipc_lock \"$@\"",
                                        "-")))) {
            return run.exits(0).output();
        }
    }
}
