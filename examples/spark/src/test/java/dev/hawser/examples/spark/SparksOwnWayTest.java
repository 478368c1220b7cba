package dev.hawser.examples.spark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.tests.support.Rig;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.apache.spark.ExecutorAllocationClient;
import org.apache.spark.SparkConf;
import org.apache.spark.network.TransportContext;
import org.apache.spark.network.netty.SparkTransportConf;
import org.apache.spark.network.server.TransportServer;
import org.apache.spark.network.shuffle.ExternalBlockHandler;
import org.apache.spark.network.shuffle.RemoteBlockPushResolver;
import org.apache.spark.network.util.TransportConf;
import org.apache.spark.scheduler.ExecutorDecommissionInfo;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import scala.Tuple2;
import scala.jdk.javaapi.CollectionConverters;

/** Blocks that Hawser cannot serve, or that have moved. */
@Tag("spark")
class SparksOwnWayTest {
    @Test
    void theExternalServiceServesAnEndedExecutorsBlocksAndTheMergedOnes() throws Exception {
        SparkConf conf = Cluster.onHawser()
                .set("spark.shuffle.service.enabled", "true")
                .set("spark.shuffle.push.enabled", "true")
                .set("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
                // Spark otherwise pushes only on YARN.
                .set("spark.testing", "true")
                .set("spark.shuffle.push.mergersMinStaticThreshold", "1")
                .set("spark.shuffle.push.minShuffleSizeToWait", "0")
                .set("spark.shuffle.push.maxBlockSizeToPush", "100k");
        TransportConf transport =
                SparkTransportConf.fromSparkConf(conf, "shuffle", 1, scala.Option.empty(), scala.Option.empty());
        ExternalBlockHandler blocks =
                new ExternalBlockHandler(transport, null, new RemoteBlockPushResolver(transport, null));
        try (TransportContext context = new TransportContext(transport, blocks);
                TransportServer service = context.createServer("127.0.0.1", 0, List.of());
                Cluster cluster = new Cluster(conf.set("spark.shuffle.service.port", "" + service.getPort()))) {
            // Its blocks are too large to be pushed.
            Pairs pairs = new Pairs(cluster);
            assertThat(cluster.metrics().get("shmBytesReceived")).isGreaterThan(Pairs.BYTES / 4);
            assertThat(cluster.metrics()).containsEntry("blocksLeftToSpark", 0L);

            AtomicLong merged = new AtomicLong();
            cluster.context().sc().addSparkListener(new SparkListener() {
                @Override
                public void onTaskEnd(SparkListenerTaskEnd end) {
                    var read = end.taskMetrics().shuffleReadMetrics();
                    merged.addAndGet(read.localMergedBlocksFetched() + read.remoteMergedBlocksFetched());
                }
            });
            assertThat(cluster.context()
                            .parallelize(IntStream.range(0, 1000).boxed().toList(), 8)
                            .mapToPair(n -> new Tuple2<>(n % 10, n))
                            .reduceByKey(Integer::sum, 4)
                            .values()
                            .reduce(Integer::sum))
                    .isEqualTo(499_500);
            Rig.await("merged blocks", () -> merged.get() > 0);

            assertThat(cluster.context().sc().killExecutor("1")).isTrue();
            Rig.await(
                    "the executor's end",
                    () -> cluster.context().statusTracker().getExecutorInfos().length == 2);
            Mishaps mishaps = new Mishaps(cluster);
            pairs.read();
            assertThat(mishaps.soFar()).isEmpty();
        } finally {
            blocks.close();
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
