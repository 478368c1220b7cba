package dev.hawser.bench.spark;

import dev.hawser.examples.spark.Cluster;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.rdd.ShuffledRDD;
import org.apache.spark.shuffle.ShuffleHandle;
import scala.Tuple2;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;
import scala.reflect.ClassTag;

/**
 * A cluster as one contender: {@code spark-netty|spark-hawser [NAME=VALUE]...}, where the last are Hawser's options. It speaks as the other agent does. With {@code -job} after its name it keeps Spark's compression and checksums, which the test {@code fetch} leaves out.
 */
public final class SparkAgent {
    /** The most that one reduce task fetches, in bytes and in blocks. */
    private static final int TASK_BYTES = 96 << 20;

    private static final int TASK_BLOCKS = 512;
    private static final int PARTITIONS = 2;
    private static final long JOB_ROWS = 4_000_000;

    private final Cluster cluster;
    private final String transport;
    private final List<ProcessHandle> executors;
    private final Cores cores;
    private final Map<Integer, ShuffleDependency<Integer, Integer, Long>> shuffles = new HashMap<>();

    private SparkAgent(Cluster cluster, String transport) throws IOException {
        this.cluster = cluster;
        this.transport = transport;
        executors = cluster.askExecutors(() -> ProcessHandle.current().pid()).values().stream()
                .map(pid -> ProcessHandle.of(pid).orElseThrow())
                .toList();
        cores = new Cores(executors);
    }

    /** Ends with its input. */
    public static void main(String[] arguments) throws IOException, InterruptedException {
        boolean hawser = arguments[0].startsWith("spark-hawser");
        SparkConf conf = Cluster.onHawser()
                .set("spark.executor.extraClassPath", System.getProperty("hawser.own.path"))
                .set("spark.sql.shuffle.partitions", "16");
        if (!hawser) {
            conf.remove("spark.shuffle.manager");
        }
        if (arguments[0].endsWith("-job")) {
            // On a heap that is small or still growing, the collector moves a job's time by a third.
            conf.set("spark.master", "local-cluster[2,1,2048]")
                    .set("spark.executor.memory", "2g")
                    .set("spark.executor.extraJavaOptions", "-Xms2g -XX:+AlwaysPreTouch -XX:+UseParallelGC");
        } else {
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

    private String run(String[] words) throws IOException, InterruptedException {
        cores.setApart(words[0].equals("fetch-apart"));
        String figures = words[0].equals("job") ? job() : fetch(Integer.parseInt(words[1]), Long.parseLong(words[2]));
        Map<String, Long> metrics = cluster.metrics();
        if (!transport.isEmpty()
                && (metrics.getOrDefault(transport + "BytesReceived", 0L) == 0
                        || metrics.getOrDefault("blocksLeftToSpark", 0L) > 0)) {
            throw new IOException("the blocks did not all take " + transport + ": " + metrics);
        }
        return figures;
    }

    /** Sorts rows of about 100 bytes that do not compress. */
    private String job() {
        long startNs = System.nanoTime();
        long rows = cluster.session()
                .range(0, JOB_ROWS, 1, 16)
                .selectExpr(IntStream.range(0, 12)
                        .mapToObj(i -> "xxhash64(id + " + i * JOB_ROWS + ") AS c" + i)
                        .toArray(String[]::new))
                .orderBy("c0")
                .queryExecution()
                .toRdd()
                .count();
        if (rows != JOB_ROWS) {
            throw new IllegalStateException("the job gave " + rows + " rows");
        }
        long nanos = System.nanoTime() - startNs;
        // Otherwise the kernel would write these files back during another contender's turn.
        cluster.context()
                .sc()
                .cleaner()
                .get()
                .doCleanupShuffle(cluster.context().sc().newShuffleId() - 1, true);
        return "operations=" + rows + " per_second=" + rows * 1e9 / nanos;
    }

    /** Has one executor read, again and again and through Spark's reader, what the other one wrote. */
    private String fetch(int size, long nanos) throws IOException {
        ShuffleDependency<Integer, Integer, Long> shuffle = shuffles.computeIfAbsent(size, this::write);
        ShuffleHandle handle = shuffle.shuffleHandle();
        long cpuBefore = cpuNanos();
        long[] read = Objects.requireNonNull(cluster.askExecutors(
                        () -> SparkEnv.get().executorId().equals("0") ? new long[0] : read(handle, size, nanos))
                .get("1"));
        return "operations=" + read[0] + " per_second=" + read[0] * 1e9 / read[1] + " cpu_ns_per_byte="
                + (cpuNanos() - cpuBefore) / ((double) read[0] * size);
    }

    private static int blocksOfTask(int size) {
        return Math.min(TASK_BLOCKS, TASK_BYTES / size);
    }

    /** Has executor 0 run every map task. */
    private ShuffleDependency<Integer, Integer, Long> write(int size) {
        String host = cluster.askExecutors(
                        () -> SparkEnv.get().blockManager().blockManagerId().host())
                .get("0");
        Seq<String> place =
                CollectionConverters.asScala(List.of("executor_" + host + "_0")).toSeq();
        var maps = CollectionConverters.asScala(Collections.nCopies(blocksOfTask(size), new Tuple2<>(0, place)));
        JavaPairRDD<Integer, Integer> sizes = cluster.context()
                .sc()
                .makeRDD(maps.toSeq(), ClassTag.<Integer>apply(Integer.class))
                .toJavaRDD()
                .flatMapToPair(_ -> IntStream.range(0, PARTITIONS)
                        .mapToObj(key -> new Tuple2<>(key, size))
                        .iterator());
        ShuffledRDD<Integer, Integer, Long> shuffled = new ShuffledRDD<Integer, Integer, Long>(
                        sizes.rdd(),
                        new HashPartitioner(PARTITIONS),
                        ClassTag.apply(Integer.class),
                        ClassTag.apply(Integer.class),
                        ClassTag.apply(Long.class))
                .setSerializer(new RawBytes());
        var _ = shuffled.count();
        @SuppressWarnings("unchecked") // It has no other.
        var dependency = (ShuffleDependency<Integer, Integer, Long>)
                shuffled.dependencies().head();
        return dependency;
    }

    /** Returns the blocks that were read, and the nanoseconds that it took. */
    private static long[] read(ShuffleHandle handle, int size, long nanos) {
        TaskContext task = TaskContext.get();
        long startNs = System.nanoTime();
        long blocks = 0;
        for (int round = 0; System.nanoTime() - startNs < nanos; round++) {
            int partition = round % PARTITIONS;
            var metrics = task.taskMetrics().createTempShuffleReadMetrics();
            var lengths = SparkEnv.get()
                    .blockingShuffleManager()
                    .<Integer, Long>getReader(handle, partition, partition + 1, task, metrics)
                    .read();
            for (; lengths.hasNext(); blocks++) {
                if (lengths.next()._2() != size) {
                    throw new IllegalStateException("a block has the wrong size");
                }
            }
            if (metrics.remoteBlocksFetched() != blocksOfTask(size)) {
                throw new IllegalStateException(
                        "a task fetched " + metrics.remoteBlocksFetched() + " blocks, not " + blocksOfTask(size));
            }
        }
        return new long[] {blocks, System.nanoTime() - startNs};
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
