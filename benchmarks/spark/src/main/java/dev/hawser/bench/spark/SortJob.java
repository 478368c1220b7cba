package dev.hawser.bench.spark;

import dev.hawser.examples.spark.Cluster;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeoutException;
import java.util.function.LongSupplier;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import org.apache.spark.SparkContext;
import org.apache.spark.executor.TaskMetrics;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageCompleted;

/** Sorts rows of about 100 bytes that do not compress. */
final class SortJob {
    /** What the number of tasks in each stage makes of the blocks. */
    enum Blocks {
        /** Of about 1.5 MiB, which adaptive execution joins. */
        LARGE(16),
        /** Of about 6 KiB. They are not joined, as in a job whose partitions have their full size. */
        SMALL(256);

        private final int tasks;

        Blocks(int tasks) {
            this.tasks = tasks;
        }
    }

    private static final long ROWS = 4_000_000;
    private static final long LISTENER_MS = 60_000;

    private final Cluster cluster;
    private final LongSupplier cpuNanos;

    SortJob(Cluster cluster, LongSupplier cpuNanos) {
        this.cluster = cluster;
        this.cpuNanos = cpuNanos;
    }

    /** Returns its figures. Those in milliseconds are sums over the executors. */
    String run(Blocks blocks) throws TimeoutException {
        SparkContext spark = cluster.context().sc();
        Stages stages = new Stages();
        spark.listenerBus().waitUntilEmpty(LISTENER_MS);
        spark.addSparkListener(stages);
        long cpuBefore = cpuNanos.getAsLong();
        long startNs = System.nanoTime();
        sort(blocks);
        long nanos = System.nanoTime() - startNs;
        long cpu = cpuNanos.getAsLong() - cpuBefore;
        spark.listenerBus().waitUntilEmpty(LISTENER_MS);
        spark.removeSparkListener(stages);
        // Otherwise the kernel would write these files back during another contender's turn.
        spark.cleaner().get().doCleanupShuffle(spark.newShuffleId() - 1, true);
        return "operations=" + ROWS + " per_second=" + ROWS * 1e9 / nanos + " cpu_ms=" + cpu / 1e6
                + " gc_ms=" + stages.sum(TaskMetrics::jvmGCTime) + " fetch_wait_ms="
                + stages.sum(stage -> stage.shuffleReadMetrics().fetchWaitTime());
    }

    private void sort(Blocks blocks) {
        cluster.session().conf().set("spark.sql.shuffle.partitions", blocks.tasks);
        cluster.session().conf().set("spark.sql.adaptive.coalescePartitions.enabled", blocks == Blocks.LARGE);
        long rows = cluster.session()
                .range(0, ROWS, 1, blocks.tasks)
                .selectExpr(IntStream.range(0, 12)
                        .mapToObj(i -> "xxhash64(id + " + i * ROWS + ") AS c" + i)
                        .toArray(String[]::new))
                .orderBy("c0")
                .queryExecution()
                .toRdd()
                .count();
        if (rows != ROWS) {
            throw new IllegalStateException("the job gave " + rows + " rows");
        }
    }

    private static final class Stages extends SparkListener {
        private final Queue<TaskMetrics> completed = new ConcurrentLinkedQueue<>();

        @Override
        public void onStageCompleted(SparkListenerStageCompleted event) {
            completed.add(event.stageInfo().taskMetrics());
        }

        long sum(ToLongFunction<TaskMetrics> figure) {
            return completed.stream().mapToLong(figure).sum();
        }
    }
}
