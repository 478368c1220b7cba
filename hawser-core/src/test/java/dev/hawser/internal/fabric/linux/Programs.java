package dev.hawser.internal.fabric.linux;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Set;

/** Runs the compilers and JVMs that this package's tests need. */
final class Programs {
    record Outcome(int status, String output) {}

    private Programs() {}

    static Outcome run(Path folder, String... command) throws IOException, InterruptedException {
        Path output = Files.createTempFile(folder, "output", ".txt");
        ProcessBuilder builder =
                new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(output.toFile());
        // A JVM would announce these in the output.
        builder.environment().keySet().removeAll(Set.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"));
        Process process = builder.start();
        try {
            assertThat(process.waitFor(Duration.ofMinutes(2)))
                    .as("%s ended", command[0])
                    .isTrue();
            return new Outcome(process.exitValue(), Files.readString(output));
        } finally {
            process.destroyForcibly();
        }
    }

    static String output(Path folder, String... command) throws IOException, InterruptedException {
        Outcome outcome = run(folder, command);
        assertThat(outcome.status()).as(outcome.output()).isZero();
        return outcome.output();
    }

    static String java(Path folder, String option, Class<?> main) throws IOException, InterruptedException {
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        return output(folder, java, option, "-cp", System.getProperty("java.class.path"), main.getName());
    }
}
