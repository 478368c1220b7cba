package dev.hawser.bench;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.regex.Pattern;

/** Watches a server that has one RDMA connection and no traffic. */
final class IdleNode {
    /** The kernel's count of the times that the loop threads went to sleep or were made to, and their time on a CPU. */
    record Result(double seconds, double wakeUpsPerSecond, double cpuPercent) {}

    private record Usage(long switches, long cpuNs) {}

    private static final String LOOP_THREAD = "hawser-loop";
    private static final Pattern SWITCHES = Pattern.compile("voluntary_ctxt_switches:\\s+(\\d+)");

    /** Longer than the pools stay after their last use. */
    private static final Duration SETTLE = Duration.ofSeconds(3);

    private IdleNode() {}

    static Result watch(Site site, Settings settings, double seconds) throws IOException, InterruptedException {
        Hawser hawser = new Hawser(site, settings);
        try (Child server = hawser.serve();
                Child client = hawser.dial(server, "cat")) {
            client.process().getOutputStream().write('.');
            client.process().getOutputStream().flush();
            client.await(() -> client.output().equals("."), settings.limit());
            Thread.sleep(SETTLE);

            Usage before = loopUsage(server.process().pid());
            long startNs = System.nanoTime();
            Thread.sleep(Math.round(seconds * 1000));
            Usage after = loopUsage(server.process().pid());
            long nanos = System.nanoTime() - startNs;

            client.finish(settings.limit());
            server.finish(settings.limit());
            return new Result(
                    nanos / 1e9,
                    (after.switches() - before.switches()) * 1e9 / nanos,
                    (after.cpuNs() - before.cpuNs()) * 100.0 / nanos);
        }
    }

    private static Usage loopUsage(long pid) throws IOException {
        long switches = 0;
        long cpuNs = 0;
        try (DirectoryStream<Path> threads = Files.newDirectoryStream(Path.of("/proc/" + pid + "/task"))) {
            for (Path thread : threads) {
                if (isLoop(thread)) {
                    switches += SWITCHES.matcher(Files.readString(thread.resolve("status")))
                            .results()
                            .mapToLong(count -> Long.parseLong(count.group(1)))
                            .sum();
                    cpuNs += Long.parseLong(
                            Files.readString(thread.resolve("schedstat")).split(" ", 2)[0]);
                }
            }
        }
        if (switches == 0) {
            throw new IOException("the server has no thread named " + LOOP_THREAD);
        }
        return new Usage(switches, cpuNs);
    }

    private static boolean isLoop(Path thread) throws IOException {
        try {
            return Files.readString(thread.resolve("comm")).startsWith(LOOP_THREAD);
        } catch (NoSuchFileException _) {
            return false; // A compiler thread that has just ended.
        }
    }
}
