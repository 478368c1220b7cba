package dev.hawser.spark;

import java.io.IOException;
import org.apache.spark.MapOutputTracker;
import org.apache.spark.MapSizesByExecutorId;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.BaseShuffleHandle;
import org.apache.spark.shuffle.BlockStoreShuffleReader;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.ShuffleReader;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.jspecify.annotations.Nullable;

/**
 * Spark's sort-based shuffle, with Hawser moving the blocks. Name this class in {@code spark.shuffle.manager}.
 *
 * <p>It alone is compiled for Java 17, so that it can say what is wrong on any JDK that Spark 4 runs on.
 */
public final class HawserShuffleManager extends SortShuffleManager {
    private static final int JAVA = 25;

    /** Null on the driver, and on an executor that could not listen. */
    private final @Nullable ExecutorEnd end;

    /**
     * Spark calls this, once in the driver and once in each executor.
     *
     * @throws IllegalStateException if the version of Spark or Java is not supported
     * @throws IllegalArgumentException if a {@code spark.hawser} setting is wrong
     * @throws IOException if an executor cannot start Hawser, and the settings demand it
     */
    public HawserShuffleManager(SparkConf conf, boolean isDriver) throws IOException {
        super(checked(
                conf,
                org.apache.spark.package$.MODULE$.SPARK_VERSION(),
                Runtime.version().feature()));
        if (isDriver) {
            Settings.check(conf);
            Directory.start(SparkEnv.get().rpcEnv());
            end = null;
        } else {
            end = ExecutorEnd.start(SparkEnv.get(), shuffleBlockResolver());
        }
    }

    static SparkConf checked(SparkConf conf, String spark, int java) {
        if (!spark.matches("4\\.[23]\\..*") || java < JAVA) {
            throw new IllegalStateException(
                    "hawser-spark needs Spark 4.2 or 4.3 on Java " + JAVA + " or later, and this is Spark " + spark
                            + " on Java " + java + ". Remove the setting spark.shuffle.manager to run without it");
        }
        return conf;
    }

    @Override
    @SuppressWarnings("unchecked") // Spark gives a reader the handle that was registered with these types.
    public <K, C> ShuffleReader<K, C> getReader(
            ShuffleHandle handle,
            int startMap,
            int endMap,
            int startPartition,
            int endPartition,
            TaskContext task,
            ShuffleReadMetricsReporter metrics) {
        if (end == null) {
            return super.getReader(handle, startMap, endMap, startPartition, endPartition, task, metrics);
        }
        SparkEnv env = SparkEnv.get();
        MapOutputTracker tracker = env.mapOutputTracker();
        BaseShuffleHandle<K, ?, C> shuffle = (BaseShuffleHandle<K, ?, C>) handle;
        MapSizesByExecutorId blocks = shuffle.dependency().isShuffleMergeFinalizedMarked()
                ? tracker.getPushBasedShuffleMapSizesByExecutorId(
                        handle.shuffleId(), startMap, endMap, startPartition, endPartition)
                : new MapSizesByExecutorId(
                        tracker.getMapSizesByExecutorId(
                                handle.shuffleId(), startMap, endMap, startPartition, endPartition),
                        true);
        return new BlockStoreShuffleReader<>(
                shuffle,
                blocks.iter(),
                task,
                metrics,
                env.serializerManager(),
                end.blockManager(),
                tracker,
                blocks.enableBatchFetch() && canUseBatchFetch(startPartition, endPartition, task));
    }

    @Override
    public void stop() {
        try {
            super.stop();
        } finally {
            if (end != null) {
                end.close();
            }
        }
    }
}
