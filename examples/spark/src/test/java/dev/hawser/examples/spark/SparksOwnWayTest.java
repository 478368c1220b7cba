package dev.hawser.examples.spark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.tests.support.Rig;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.ExecutorAllocationClient;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.scheduler.ExecutorDecommissionInfo;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.storage.BlockManagerId;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import scala.Tuple2;
import scala.jdk.javaapi.CollectionConverters;

/** Blocks that Hawser cannot serve, or that have moved. */
class SparksOwnWayTest {
    @Test
    void theExternalServiceServesAnEndedExecutorsBlocksAndTheMergedOnes(@TempDir Path folder) throws Exception {
        SparkConf conf = Cluster.onHawser()
                .set("spark.shuffle.push.enabled", "true")
                .set("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
                // Spark otherwise pushes only on YARN.
                .set("spark.testing", "true")
                .set("spark.shuffle.push.minShuffleSizeToWait", "0")
                .set("spark.local.dir", folder.toString());
        try (TwoHosts hosts = new TwoHosts();
                Cluster cluster = new Cluster(hosts.start(conf))) {
            Pairs pairs = new Pairs(cluster);
            assertThat(cluster.metrics().get("shmBytesReceived")).isGreaterThan(Pairs.BYTES / 4);
            assertThat(cluster.metrics()).containsEntry("blocksLeftToSpark", 0L);

            AtomicLong merged = new AtomicLong();
            cluster.context().sc().addSparkListener(new SparkListener() {
                @Override
                public void onTaskEnd(SparkListenerTaskEnd end) {
                    var read = end.taskMetrics().shuffleReadMetrics();
                    merged.addAndGet(read.remoteMergedBlocksFetched());
                }
            });
            JavaPairRDD<Integer, Integer> sums = cluster.context()
                    .parallelize(IntStream.range(0, 1000).boxed().toList(), 8)
                    .mapToPair(n -> new Tuple2<>(n % 10, n))
                    .reduceByKey(Integer::sum, 4);
            // Only YARN's backend would choose the mergers.
            int port = conf.getInt("spark.shuffle.service.port", 0);
            ((ShuffleDependency<?, ?, ?>) sums.rdd().dependencies().head())
                    .setMergerLocs(CollectionConverters.asScala(Stream.of("127.0.0.1", "127.0.0.2")
                                    .map(host -> BlockManagerId.apply(
                                            "shuffle-push-merger", host, port, scala.Option.empty()))
                                    .toList())
                            .toSeq());
            assertThat(sums.coalesce(1).values().reduce(Integer::sum)).isEqualTo(499_500);
            cluster.context().sc().listenerBus().waitUntilEmpty(120_000);
            assertThat(merged).hasPositiveValue();

            assertThat(cluster.context().sc().killExecutor("1")).isTrue();
            Rig.await(
                    "the executor's end",
                    () -> cluster.context().statusTracker().getExecutorInfos().length == 2);
            Mishaps mishaps = new Mishaps(cluster);
            pairs.read();
            assertThat(mishaps.soFar()).isEmpty();
        }
    }

    @Test
    void aDecommissionedExecutorsBlocksAreReadWhereTheyMovedTo() throws Exception {
        SparkConf conf = Cluster.onHawser()
                .set("spark.decommission.enabled", "true")
                .set("spark.storage.decommission.enabled", "true")
                .set("spark.storage.decommission.shuffleBlocks.enabled", "true");
        try (Cluster cluster = new Cluster(conf)) {
            Pairs pairs = new Pairs(cluster);
            ExecutorAllocationClient backend =
                    (ExecutorAllocationClient) cluster.context().sc().schedulerBackend();
            long pid = cluster.askExecutors(() -> ProcessHandle.current().pid()).get("1");
            assertThat(backend.decommissionExecutor(
                            "1", new ExecutorDecommissionInfo("a test", scala.Option.empty()), false, false))
                    .isTrue();
            Rig.await("the executor's end", () -> ProcessHandle.of(pid).isEmpty());
            Rig.await(
                    "its replacement",
                    () -> CollectionConverters.asJava(backend.getExecutorIds()).contains("2"));
            long before = cluster.metrics().get("shmBytesReceived");
            pairs.read();
            assertThat(cluster.metrics().get("shmBytesReceived")).isGreaterThan(before);
            assertThat(cluster.metrics()).containsEntry("blocksLeftToSpark", 0L);
        }
    }
}
