package dev.hawser.bench.spark;

import dev.hawser.examples.spark.Cluster;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.rdd.ShuffledRDD;
import org.apache.spark.shuffle.ShuffleHandle;
import scala.Tuple2;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;
import scala.reflect.ClassTag;

/** Has one executor read, again and again and through Spark's reader, what the other one wrote. */
final class Fetches {
    /** The most that one reduce task fetches, in bytes and in blocks. */
    private static final int TASK_BYTES = 96 << 20;

    private static final int TASK_BLOCKS = 512;
    private static final int PARTITIONS = 2;

    private final Cluster cluster;
    private final LongSupplier cpuNanos;
    private final Map<Integer, ShuffleDependency<Integer, Integer, Long>> shuffles = new HashMap<>();

    Fetches(Cluster cluster, LongSupplier cpuNanos) {
        this.cluster = cluster;
        this.cpuNanos = cpuNanos;
    }

    /** Returns its figures. */
    String run(int size, long nanos) {
        ShuffleDependency<Integer, Integer, Long> shuffle = shuffles.computeIfAbsent(size, this::write);
        ShuffleHandle handle = shuffle.shuffleHandle();
        long cpuBefore = cpuNanos.getAsLong();
        long[] read = Objects.requireNonNull(cluster.askExecutors(
                        () -> SparkEnv.get().executorId().equals("0") ? new long[0] : read(handle, size, nanos))
                .get("1"));
        return "operations=" + read[0] + " per_second=" + read[0] * 1e9 / read[1] + " cpu_ns_per_byte="
                + (cpuNanos.getAsLong() - cpuBefore) / ((double) read[0] * size);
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
}
