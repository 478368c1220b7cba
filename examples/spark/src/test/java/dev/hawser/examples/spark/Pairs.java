package dev.hawser.examples.spark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.tests.support.Noise;
import java.util.Arrays;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import scala.Tuple2;

/** A shuffle whose map output has been written on both executors, and can be read again and again. */
final class Pairs {
    private static final int MAPS = 8;
    private static final int PER_MAP = 40;
    private static final int SIZE = 20_000;

    static final long BYTES = (long) MAPS * PER_MAP * SIZE;

    final JavaPairRDD<Integer, byte[]> shuffled;
    private final AtomicInteger mapTasks = new AtomicInteger();
    private final Cluster cluster;

    Pairs(Cluster cluster) throws TimeoutException {
        this.cluster = cluster;
        assertThat(cluster.askExecutors(() -> true)).hasSize(2);
        cluster.context().sc().addSparkListener(new SparkListener() {
            @Override
            public void onTaskEnd(SparkListenerTaskEnd end) {
                mapTasks.addAndGet(
                        end.taskType().equals("ShuffleMapTask")
                                        && end.taskMetrics()
                                                        .shuffleWriteMetrics()
                                                        .bytesWritten()
                                                > SIZE
                                ? 1
                                : 0);
            }
        });
        shuffled = cluster.context()
                .parallelize(IntStream.range(0, MAPS * PER_MAP).boxed().toList(), MAPS)
                .mapToPair(key -> new Tuple2<>(key, Noise.bytes(SIZE, key)))
                .partitionBy(new HashPartitioner(4));
        read();
    }

    /** Checks every byte, and that no map task has run twice. */
    void read() throws TimeoutException {
        assertThat(shuffled.filter(pair -> Arrays.equals(pair._2(), Noise.bytes(SIZE, pair._1())))
                        .count())
                .isEqualTo(MAPS * PER_MAP);
        cluster.context().sc().listenerBus().waitUntilEmpty(120_000);
        assertThat(mapTasks).hasValue(MAPS);
    }
}
