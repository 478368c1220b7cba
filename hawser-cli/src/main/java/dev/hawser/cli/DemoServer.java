package dev.hawser.cli;

import dev.hawser.internal.text.Units;
import java.io.BufferedReader;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * The demo's second process: {@code serve} on loopback. It stops when its standard input ends, and only this process
 * holds that pipe, so the server exits even if this process is killed.
 */
final class DemoServer implements AutoCloseable {
    private final Process process;
    private final CompletableFuture<String> address = new CompletableFuture<>();
    private final CompletableFuture<Void> logEnded;
    private volatile String lastLine = "it printed nothing";

    private DemoServer(Process process, boolean verbose) {
        this.process = process;
        logEnded = Futures.start("server-log", () -> readLog(verbose));
    }

    static DemoServer start(List<String> settings, boolean verbose) throws IOException {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        // Pass on the JVM's tuning flags, but no agent or recording, which would clash with this process's own.
        ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
                .filter(flag -> flag.matches("(-XX:|-Xm|-Xs|-Xlog).*") && !flag.contains("Recording"))
                .forEach(command::add);
        command.addAll(List.of("--enable-native-access=ALL-UNNAMED", "-cp", System.getProperty("java.class.path")));
        command.addAll(List.of(Main.class.getName(), "serve", "--listen", "127.0.0.1:0", "--until-eof"));
        settings.forEach(setting -> command.add("--option=" + setting));
        if (verbose) {
            command.add("--verbose");
        }
        return new DemoServer(
                new ProcessBuilder(command)
                        .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                        .start(),
                verbose);
    }

    String awaitAddress(Duration timeout) throws IOException, InterruptedException {
        var _ = Futures.endsWithin(CompletableFuture.anyOf(address, logEnded), timeout);
        if (!address.isDone()) {
            throw new IOException("the second process did not start: " + lastLine);
        }
        return address.join();
    }

    /** Stops the server in good order. Throws if the server fails, as it does when it still has resources open. */
    void stop(Duration timeout) throws IOException, InterruptedException {
        process.getOutputStream().close();
        if (!Futures.endsWithin(logEnded, timeout) || !process.waitFor(timeout)) {
            throw new IOException("the second process did not stop within " + Units.time(timeout.toNanos()));
        }
        if (process.exitValue() != 0) {
            throw new IOException("the second process ended with status " + process.exitValue() + ": " + lastLine);
        }
    }

    private void readLog(boolean verbose) throws IOException {
        try (BufferedReader log = process.errorReader()) {
            for (String line = log.readLine(); line != null; line = log.readLine()) {
                if (line.startsWith(Terminal.LISTENING)) {
                    address.complete(line.substring(Terminal.LISTENING.length()));
                } else {
                    lastLine = line;
                }
                if (verbose) {
                    Terminal.say("server: " + line);
                }
            }
        }
    }

    @Override
    public void close() {
        process.destroyForcibly()
                .onExit()
                .completeOnTimeout(process, 5, TimeUnit.SECONDS)
                .join();
    }
}
