package dev.hawser.examples.spark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.tests.support.Rig;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.function.FilterFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;

class SqlTest {
    @Test
    void theRowsAreSparksOwnAlsoWhenAnExecutorDiesInMidFetch() throws Exception {
        List<List<String>> expected = Queries.stockRows();
        SparkConf conf = Cluster.onHawser()
                .set("spark.sql.shuffle.partitions", "12")
                .set("spark.sql.adaptive.advisoryPartitionSizeInBytes", "400k")
                .set("spark.sql.adaptive.coalescePartitions.minPartitionSize", "400k")
                .set("spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes", "400k")
                .set("spark.sql.adaptive.skewJoin.skewedPartitionFactor", "2")
                .set("spark.reducer.maxReqsInFlight", "1")
                .set("spark.reducer.maxBlocksInFlightPerAddress", "1")
                .set("spark.shuffle.io.retryWait", "1s");
        try (Cluster cluster = new Cluster(conf)) {
            Map<String, Long> pids =
                    cluster.askExecutors(() -> ProcessHandle.current().pid());
            Mishaps mishaps = new Mishaps(cluster);
            assertThat(Queries.rows(cluster.session())).isEqualTo(expected);
            Dataset<Row> join = cluster.session().sql(Queries.JOIN);
            assertThat(join.queryExecution().toRdd().count()).isEqualTo(60_000);
            assertThat(join.queryExecution().executedPlan().toString()).contains("coalesced and skewed");
            assertThat(mishaps.soFar()).isEmpty();
            assertCarriedBy("shm", cluster);
            assertThat(transportLines(cluster))
                    .allSatisfy(lines ->
                            assertThat(lines).singleElement().asString().contains("over shm"));

            IntStream.range(0, 20)
                    .forEach(shuffle -> cluster.context().sc().cleaner().get().doCleanupShuffle(shuffle, true));
            assertThat(cluster.askExecutors(SqlTest::heldShuffleFiles).values())
                    .allSatisfy(held -> assertThat(held).isEmpty());

            Path once = Files.createTempDirectory("spark").resolve("killed");
            String marker = once.toString();
            assertThat(Queries.rows(
                            cluster.session(),
                            sales -> sales.repartition(4, sales.col("id"))
                                    .filter((FilterFunction<Row>) _ -> killTheOther(pids, marker))))
                    .isEqualTo(expected);
            Files.delete(once);
            Files.delete(once.getParent());
            assertThat(mishaps.soFar()).anyMatch(mishap -> mishap.startsWith("FetchFailed"));
            assertThat(cluster.askExecutors(() -> true)).as("its replacement").containsKey("2");
            long before = cluster.metrics().get("blocksLeftToSpark");
            new Pairs(cluster).read();
            assertThat(cluster.metrics()).containsEntry("blocksLeftToSpark", before);
        }
    }

    @Test
    void andAreEncryptedOnTcpWhenSparkEncrypts() throws Exception {
        List<List<String>> expected = Queries.stockRows();
        SparkConf conf = Cluster.onHawser()
                .set("spark.hawser.transport", "tcp")
                .set("spark.sql.shuffle.partitions", "4")
                .set("spark.authenticate", "true")
                .set("spark.authenticate.secret", "short")
                .set("spark.network.crypto.enabled", "true")
                .set("spark.io.encryption.enabled", "true")
                .set("spark.network.maxRemoteBlockSizeFetchToMem", "100k");
        try (Cluster cluster = new Cluster(conf)) {
            assertThat(cluster.askExecutors(() -> true)).hasSize(2);
            assertThat(Queries.rows(cluster.session())).isEqualTo(expected);
            assertCarriedBy("tcp", cluster);
            assertThat(transportLines(cluster))
                    .allSatisfy(lines ->
                            assertThat(lines).singleElement().asString().contains("over tcp", "encrypted"));
        }
    }

    private static void assertCarriedBy(String transport, Cluster cluster) {
        Map<String, Long> metrics = cluster.metrics();
        assertThat(metrics.get(transport + "BytesReceived"))
                .isGreaterThan(1_000_000)
                .isEqualTo(metrics.get("shmBytesReceived") + metrics.get("tcpBytesReceived"));
        assertThat(metrics).containsEntry("blocksLeftToSpark", 0L);
    }

    private static Collection<List<String>> transportLines(Cluster cluster) {
        return cluster.askExecutors(() -> Files.readAllLines(Path.of("stderr")).stream()
                        .filter(line -> line.contains("fetches shuffle blocks"))
                        .toList())
                .values();
    }

    private static List<String> heldShuffleFiles() throws IOException {
        return Stream.concat(Rig.descriptors().stream(), Files.readAllLines(Path.of("/proc/self/maps")).stream())
                .filter(line -> line.contains("/shuffle_"))
                .toList();
    }

    /** Freezes the other executor, so that the reader's next request stays open, and kills it a second later. */
    private static boolean killTheOther(Map<String, Long> pids, String marker) throws IOException {
        if (SparkEnv.get().executorId().equals("0") && !new File(marker).exists() && new File(marker).createNewFile()) {
            Rig.shell("kill -STOP " + pids.get("1"));
            CompletableFuture.delayedExecutor(1, TimeUnit.SECONDS)
                    .execute(() -> ProcessHandle.of(pids.get("1")).orElseThrow().destroyForcibly());
        }
        return true;
    }
}
