package dev.hawser.tests.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.hawser.tests.support.Rig;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/** A running {@code ./hawser}. Unless a test says otherwise, its input is an idle pipe and its output goes to files. */
final class Run implements AutoCloseable {
    static final Path LAUNCHER = Path.of("../hawser").toAbsolutePath().normalize();

    private static final Pattern LISTENING = Pattern.compile("listening on (\\S+)\n");
    private static final Duration PATIENCE = Duration.ofMinutes(3);
    private static boolean built;
    private static int started;

    final Process process;
    private final Path output = Files.createTempFile("hawser", ".out");
    private final Path errors = Files.createTempFile("hawser", ".err");

    private Run(Consumer<ProcessBuilder> change, String arguments) throws IOException {
        List<String> command = new ArrayList<>(List.of(LAUNCHER.toString()));
        Pattern.compile(" ")
                .splitAsStream(arguments)
                .filter(word -> !word.isEmpty())
                .forEach(command::add);
        ProcessBuilder builder =
                new ProcessBuilder(command).redirectOutput(output.toFile()).redirectError(errors.toFile());
        // The JVM announces these on standard error.
        builder.environment().keySet().removeAll(List.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"));
        if (Rig.inGuest()) {

            builder.environment().put("HAWSER_JAVA_OPTS", Rig.BRIEF_JVM);
            // A process on two emulated CPUs spins in the kernel whenever a busy host pauses one of them.
            int cpu = started++ % Runtime.getRuntime().availableProcessors();
            builder.command().addAll(0, List.of("taskset", "-c", Integer.toString(cpu)));
        }
        change.accept(builder);
        process = builder.start();
    }

    /** Starts it with arguments that are separated by spaces. */
    static Run start(String arguments) throws IOException, InterruptedException {
        return start(arguments, _ -> {});
    }

    static synchronized Run start(String arguments, Consumer<ProcessBuilder> change)
            throws IOException, InterruptedException {
        if (!built && !Rig.inGuest()) {
            // A build's output and time belong to no test. The guest cannot build, and runs the last one.
            try (Run first = new Run(_ -> {}, "--version")) {
                first.exits(0);
            }
            built = true;
        }
        return new Run(change, arguments);
    }

    /** Runs a command to its success, and returns its JSON. */
    static JsonObject report(String arguments) throws IOException, InterruptedException {
        try (Run run = start(arguments + " --json")) {
            assertThat(run.exits(0).errors()).isEmpty();
            return run.json();
        }
    }

    /** Waits until it listens, and returns where. */
    String address() {
        Rig.await(
                "the listening line",
                () -> !process.isAlive() || LISTENING.matcher(errors()).find());
        assertThat(errors()).containsPattern(LISTENING);
        return LISTENING.matcher(errors()).results().findFirst().orElseThrow().group(1);
    }

    Run exits(int status) throws InterruptedException {
        assertThat(process.waitFor(PATIENCE))
                .as(() -> "has ended; it said: " + errors())
                .isTrue();
        assertThat(process.exitValue())
                .as(() -> "exit status; it said: " + errors())
                .isEqualTo(status);
        return this;
    }

    void type(String text) throws IOException {
        process.getOutputStream().write(text.getBytes(StandardCharsets.UTF_8));
        process.getOutputStream().flush();
    }

    void endInput() throws IOException {
        process.getOutputStream().close();
    }

    Path outputFile() {
        return output;
    }

    String output() {
        return read(output);
    }

    String errors() {
        return read(errors);
    }

    JsonObject json() {
        assertThat(output()).hasLineCount(1);
        return JsonParser.parseString(output()).getAsJsonObject();
    }

    /** Returns the report of a {@code cat}, whose standard output is taken. */
    JsonObject jsonOnErrors() {
        return JsonParser.parseString(errors().lines().toList().getLast()).getAsJsonObject();
    }

    private static String read(Path file) {
        try {
            return new String(Files.readAllBytes(file), StandardCharsets.UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() throws IOException {
        process.destroyForcibly().onExit().join();
        Files.delete(output);
        Files.delete(errors);
    }
}
