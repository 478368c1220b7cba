package dev.hawser.bench.spark;

import dev.hawser.examples.spark.Cluster;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.spark.SparkConf;

/**
 * A cluster as one contender: {@code spark-netty|spark-hawser [NAME=VALUE]...}, where the last are Hawser's options. It speaks as the other agent does. With {@code -job} after its name it keeps Spark's compression and checksums, which the test {@code fetch} leaves out.
 */
public final class SparkAgent {
    private final Cluster cluster;
    private final String transport;
    private final List<ProcessHandle> executors;
    private final Cores cores;
    private final Fetches fetches;
    private final SortJob job;

    private SparkAgent(Cluster cluster, String transport) throws IOException {
        this.cluster = cluster;
        this.transport = transport;
        executors = cluster.askExecutors(() -> ProcessHandle.current().pid()).values().stream()
                .map(pid -> ProcessHandle.of(pid).orElseThrow())
                .toList();
        cores = new Cores(executors);
        fetches = new Fetches(cluster, this::cpuNanos);
        job = new SortJob(cluster, this::cpuNanos);
    }

    /** Ends with its input. */
    public static void main(String[] arguments) throws IOException, InterruptedException, TimeoutException {
        boolean hawser = arguments[0].startsWith("spark-hawser");
        SparkConf conf = Cluster.onHawser().set("spark.executor.extraClassPath", System.getProperty("hawser.own.path"));
        if (!hawser) {
            conf.remove("spark.shuffle.manager");
        }
        if (!arguments[0].endsWith("-job")) {
            conf.set("spark.shuffle.compress", "false")
                    .set("spark.shuffle.checksum.enabled", "false")
                    .set("spark.locality.wait", "1h");
        }
        Arrays.stream(arguments)
                .skip(1)
                .map(word -> word.split("=", 2))
                .forEach(option -> conf.set("spark.hawser." + option[0], option[1]));
        try (Cluster cluster = new Cluster(conf)) {
            SparkAgent agent = new SparkAgent(cluster, hawser ? conf.get("spark.hawser.transport") : "");
            IO.println("ready=1");
            for (String line; (line = IO.readln()) != null; ) {
                IO.println(
                        line.isEmpty()
                                ? "loop_heap_bytes=0 compile_ns=" + agent.compileNanos()
                                : agent.run(line.split(" ", -1)));
            }
        }
    }

    private String run(String[] words) throws IOException, InterruptedException, TimeoutException {
        cores.setApart(words[0].equals("fetch-apart"));
        String figures = switch (words[0]) {
            case "job-large" -> job.run(SortJob.Blocks.LARGE);
            case "job-small" -> job.run(SortJob.Blocks.SMALL);
            default -> fetches.run(Integer.parseInt(words[1]), Long.parseLong(words[2]));
        };
        Map<String, Long> metrics = cluster.metrics();
        if (!transport.isEmpty()
                && (metrics.getOrDefault(transport + "BytesReceived", 0L) == 0
                        || metrics.getOrDefault("blocksLeftToSpark", 0L) > 0)) {
            throw new IOException("the blocks did not all take " + transport + ": " + metrics);
        }
        return figures;
    }

    private long cpuNanos() {
        return executors.stream()
                .mapToLong(executor ->
                        executor.info().totalCpuDuration().orElseThrow().toNanos())
                .sum();
    }

    private long compileNanos() {
        return cluster
                .askExecutors(() -> ManagementFactory.getCompilationMXBean().getTotalCompilationTime())
                .values()
                .stream()
                .mapToLong(TimeUnit.MILLISECONDS::toNanos)
                .sum();
    }
}
