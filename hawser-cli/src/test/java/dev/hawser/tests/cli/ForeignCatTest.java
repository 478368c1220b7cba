package dev.hawser.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import dev.hawser.tests.support.Noise;
import dev.hawser.tests.support.Rig;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code cat} on the wires of Ceph and easyRDMA, with Hawser at both ends. */
@Tag(Rig.RDMA)
@Tag(Rig.CM)
@Tag(Rig.THOROUGH)
class ForeignCatTest {
    private static final String CAT = "cat --json --option handshake-timeout=60s --option peer-timeout=120s --wire ";

    @TempDir
    Path folder;

    @Test
    @Tag(Rig.ROCE)
    void cephClosesOnceInputHasEndedAndThePeerIsQuiet() throws Exception {
        assertCopies("ceph", "ceph --linger 0.2", true);
    }

    @Test
    void easyRdmaCutsItsMessagesToTheReceiversBuffers() throws Exception {
        assertCopies("easyrdma --direction send", "easyrdma --direction receive --buffer-size 100k", false);
    }

    private void assertCopies(String listening, String dialling, boolean dialerSends) throws Exception {
        Path data = Noise.file(folder, 4);
        File nothing = new File("/dev/null");
        try (Run listener = Run.start(
                        CAT + listening + " --listen " + Rig.serverAddress() + ":0",
                        builder -> builder.redirectInput(dialerSends ? nothing : data.toFile()));
                Run dialer = Run.start(
                        CAT + dialling + " " + listener.address() + " --from " + Rig.clientAddress(),
                        builder -> builder.redirectInput(dialerSends ? data.toFile() : nothing))) {
            for (Run end : List.of(dialer, listener)) {
                JsonObject report = end.exits(0).jsonOnErrors();
                assertThat(report.get("rdma_bytes").getAsLong())
                        .as("%s", report)
                        .isEqualTo(Files.size(data));
                assertThat(report.get("open_resources").getAsInt()).isZero();
            }
            assertThat(Files.mismatch(data, (dialerSends ? listener : dialer).outputFile()))
                    .isEqualTo(-1);
        }
    }
}
