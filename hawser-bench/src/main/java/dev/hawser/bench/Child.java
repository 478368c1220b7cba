package dev.hawser.bench;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** A process that the benchmark started. Its output goes to files, so nothing here runs while it is being timed. */
final class Child implements AutoCloseable {
    interface Condition {
        boolean holds() throws IOException;
    }

    private final String name;
    private final Process process;
    private final Path output;
    private final Path errors;

    private Child(String name, Process process, Path output, Path errors) {
        this.name = name;
        this.process = process;
        this.output = output;
        this.errors = errors;
    }

    static Child start(List<String> command) throws IOException {
        File output = File.createTempFile("bench", ".out");
        output.deleteOnExit();
        File errors = File.createTempFile("bench", ".err");
        errors.deleteOnExit();
        Process process = new ProcessBuilder(command)
                .redirectOutput(output)
                .redirectError(errors)
                .start();
        return new Child(String.join(" ", command), process, output.toPath(), errors.toPath());
    }

    Process process() {
        return process;
    }

    String output() throws IOException {
        return Files.readString(output);
    }

    String errors() throws IOException {
        return Files.readString(errors);
    }

    /** Waits until the process is ready, by a sign that it gives. */
    void await(Condition ready, Duration limit) throws IOException, InterruptedException {
        long deadlineNs = System.nanoTime() + limit.toNanos();
        while (!ready.holds()) {
            if (!process.isAlive() || System.nanoTime() - deadlineNs >= 0) {
                throw failure("did not get ready");
            }
            Thread.sleep(50);
        }
    }

    /** Ends its input, waits for it to succeed, and returns its standard output. */
    String finish(Duration limit) throws IOException, InterruptedException {
        process.getOutputStream().close();
        if (!process.waitFor(limit)) {
            throw failure("did not end within " + limit.toSeconds() + " s");
        }
        if (process.exitValue() != 0) {
            throw failure("ended with status " + process.exitValue());
        }
        return output();
    }

    private IOException failure(String what) throws IOException {
        return new IOException("'" + name + "' " + what + ":\n" + output() + errors());
    }

    @Override
    public void close() {
        process.destroyForcibly()
                .onExit()
                .completeOnTimeout(process, 10, TimeUnit.SECONDS)
                .join();
    }
}
