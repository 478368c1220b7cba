package dev.hawser.tests.support;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** A running bash command. Its output goes to a file, so it leaves no pipe among the test's descriptors. */
final class Shell {
    private final String command;
    private final Path output;
    private final Process process;

    Shell(String command) {
        this(command, List.of("bash", "-euo", "pipefail", "-c", command));
    }

    /** Runs a program without bash, whose start is slow under emulation. */
    Shell(List<String> arguments) {
        this(String.join(" ", arguments), arguments);
    }

    private Shell(String command, List<String> arguments) {
        this.command = command;
        try {
            output = Files.createTempFile("hawser-shell", ".txt");
            process = new ProcessBuilder(arguments)
                    .redirectInput(Path.of("/dev/null").toFile())
                    .redirectOutput(output.toFile())
                    .redirectErrorStream(true)
                    .start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns the output, stripped, or fails with it. */
    String await(Duration limit) {
        try {
            boolean ended = process.waitFor(limit);
            String text = Files.readString(output).strip();
            Files.delete(output);
            if (!ended || process.exitValue() != 0) {
                String outcome = ended ? "exited with " + process.exitValue() : "ran for " + limit.toSeconds() + " s";
                throw new AssertionError("`" + command + "` " + outcome + ":\n" + text);
            }
            return text;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new AssertionError("Interrupted while running `" + command + "`", e);
        } finally {
            if (process.isAlive()) {
                process.descendants().forEach(ProcessHandle::destroyForcibly);
                process.destroyForcibly();
            }
        }
    }
}
