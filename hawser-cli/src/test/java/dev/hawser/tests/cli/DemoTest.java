package dev.hawser.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import dev.hawser.tests.support.Rig;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.Supplier;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("slow")
class DemoTest {
    @Test
    void reportsTheTransportTheSpeedAndThatNothingIsOpen() throws Exception {
        JsonObject report = Run.report("demo --transport tcp --seconds 0.2");

        assertThat(report.get("transport").getAsString()).isEqualTo("tcp");
        assertThat(report.get("fallback_reason").getAsString()).isNotBlank();
        assertThat(report.get("p50_us").getAsDouble()).isPositive();
        assertThat(report.get("bytes_per_second").getAsDouble()).isPositive();
        assertThat(report.get("open_resources").getAsInt()).isZero();
    }

    @Test
    void withoutADeviceItSharesMemory() throws Exception {
        JsonObject report =
                Run.report("demo --seconds 0.2" + (Files.exists(Path.of("/dev/infiniband")) ? " --transport shm" : ""));

        assertThat(report.get("transport").getAsString()).isEqualTo("shm");
        assertThat(report.get("shm_bytes").getAsLong()).isPositive();
        assertThat(report.get("tcp_bytes").getAsLong()).isZero();
        assertThat(report.has("fallback_reason")).isFalse();
    }

    @Test
    void worksWithTheDefaultsOnAnyMachine() throws Exception {
        try (Run demo = Run.start("demo --seconds 0.2")) {
            assertThat(demo.exits(0).output()).contains("transport", "round trip", "speed", "CRC-32C", "nothing");
            assertThat(demo.errors()).isEmpty();
        }
    }

    @Test
    void theSecondProcessEndsWhenTheFirstIsKilled() throws Exception {
        try (Run demo = Run.start("demo --transport tcp --seconds 600")) {
            Supplier<Optional<ProcessHandle>> server = () -> demo.process
                    .children()
                    .filter(child -> child.info().command().orElse("").endsWith("/bin/java"))
                    .findFirst();
            Rig.await("the second process", () -> server.get().isPresent());
            ProcessHandle second = server.get().orElseThrow();
            try {
                Rig.await(
                        "its node",
                        () -> Rig.threads(second.pid()).stream().anyMatch(name -> name.startsWith("hawser")));
                demo.process.destroyForcibly();
                // An orphan that nobody reaps counts as alive, but has no program any more.
                Rig.await("its end", () -> !Files.exists(Path.of("/proc/" + second.pid() + "/exe")));
            } finally {
                second.destroyForcibly();
            }
        }
    }
}
