package dev.hawser.bench;

import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/** A process that the benchmark started. Nothing here runs while that is being timed. */
final class Child implements AutoCloseable {
    interface Condition {
        boolean holds() throws IOException, InterruptedException;
    }

    private final String name;
    private final Process process;
    private final Path errors;
    private final BlockingQueue<Optional<String>> lines = new LinkedBlockingQueue<>();

    private Child(String name, Process process, Path errors) {
        this.name = name;
        this.process = process;
        this.errors = errors;
    }

    static Child start(List<String> command) throws IOException {
        File errors = File.createTempFile("bench", ".err");
        errors.deleteOnExit();
        Child child = new Child(
                String.join(" ", command),
                new ProcessBuilder(command).redirectError(errors).start(),
                errors.toPath());
        Thread.ofPlatform().daemon().start(child::collect);
        return child;
    }

    void tell(String line) throws IOException {
        try {
            process.getOutputStream().write((line + "\n").getBytes(StandardCharsets.UTF_8));
            process.getOutputStream().flush();
        } catch (IOException _) {
            throw failure("has ended");
        }
    }

    String nextLine(Duration limit) throws IOException, InterruptedException {
        Optional<String> line = lines.poll(limit.toNanos(), TimeUnit.NANOSECONDS);
        if (line == null || line.isEmpty()) {
            throw failure(line == null ? "did not answer within " + limit.toSeconds() + " s" : "has ended");
        }
        return line.get();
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

    /** Ends its input, waits for it to succeed, and returns the rest of its standard output. */
    String finish(Duration limit) throws IOException, InterruptedException {
        process.getOutputStream().close();
        if (!process.waitFor(limit)) {
            throw failure("did not end within " + limit.toSeconds() + " s");
        }
        StringBuilder output = new StringBuilder();
        for (Optional<String> line;
                (line = lines.poll(limit.toNanos(), TimeUnit.NANOSECONDS)) != null && line.isPresent(); ) {
            output.append(line.get()).append('\n');
        }
        if (process.exitValue() != 0) {
            throw failure("ended with status " + process.exitValue() + " after\n" + output);
        }
        return output.toString();
    }

    /** Stops or continues a process on this host. */
    void setPaused(boolean paused) throws IOException, InterruptedException {
        try (Child kill = start(List.of("sh", "-c", "kill -" + (paused ? "STOP " : "CONT ") + process.pid()))) {
            var _ = kill.finish(Duration.ofMinutes(1));
        }
    }

    String errors() throws IOException {
        return Files.readString(errors);
    }

    /** A process on another host ends with its input. */
    @Override
    public void close() {
        process.destroyForcibly()
                .onExit()
                .completeOnTimeout(process, 10, TimeUnit.SECONDS)
                .join();
    }

    private void collect() {
        try (BufferedReader reader = process.inputReader(StandardCharsets.UTF_8)) {
            reader.lines().forEach(line -> lines.add(Optional.of(line)));
        } catch (IOException | UncheckedIOException _) {
            // It was killed, which its reader learns from the end below.
        }
        lines.add(Optional.empty());
    }

    private IOException failure(String what) throws IOException {
        return new IOException("'" + name + "' " + what + ":\n" + errors());
    }
}
