package dev.hawser.tests.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@Tag("slow")
class FuzzTest {
    @ParameterizedTest
    @EnumSource
    void aValidInputGetsAllTheWayThrough(Target target) throws Exception {
        assertThat(target.run(target.seeds().getFirst())).isOne();
    }

    @Test
    void aSeededRunOfJazzerFindsNothingInTheCodec(@TempDir Path folder) throws Exception {
        fuzz(List.of(Target.CONTROL), 10_000, folder);
    }

    /** Together, because starting Jazzer takes longer than these runs. */
    @Test
    void norInTheNodes(@TempDir Path folder) throws Exception {
        fuzz(List.copyOf(EnumSet.complementOf(EnumSet.of(Target.CONTROL))), 750, folder);
    }

    private static void fuzz(List<Target> targets, int runs, Path folder) throws Exception {
        Path log = folder.resolve("log");
        Process jazzer = Fuzz.jazzer(
                        targets,
                        folder,
                        List.of("-XX:TieredStopAtLevel=1"),
                        List.of("-seed=1", "-reload=0", "-runs=" + runs))
                .redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .start();
        try {
            int status = jazzer.waitFor();
            String output = new String(Files.readAllBytes(log), StandardCharsets.UTF_8);
            assertThat(status).as(output).isZero();
            // New coverage shows that the engine was instrumented, and so that the fuzzer was guided.
            assertThat(output).contains("Done " + runs + " runs", "NEW");
        } finally {
            jazzer.destroyForcibly();
        }
    }
}
