package dev.hawser.examples.spark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.tests.support.Guest;
import dev.hawser.tests.support.Jobs;
import dev.hawser.tests.support.Noise;
import dev.hawser.tests.support.Rig;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import scala.Tuple2;

/** Run by {@code tools/test-spark --rdma}. */
@Tag(Rig.RDMA)
class ShuffleOnRdmaTest {
    private static final int MTU = 4096;
    private static final int MAPS = 16;
    private static final int PER_MAP = 20;
    private static final int SIZE = 100_000;

    @Test
    @Timeout(2400)
    void losingRoceInMidShuffleCostsNoTaskAndNoStage(@TempDir Path folder) throws Exception {
        Files.writeString(folder.resolve("0"), "-Dhawser.rdma-address=" + Rig.serverAddress());
        Files.writeString(folder.resolve("1"), "-Dhawser.rdma-address=" + Rig.clientAddress());
        SparkConf conf = Cluster.onHawser()
                .set("spark.executor.extraJavaOptions", "@" + folder + "/{{EXECUTOR_ID}}")
                .set("spark.reducer.maxSizeInFlight", "1m")
                // Under emulation, a JVM that is loading Spark keeps its peers waiting.
                .set("spark.network.timeout", "600s")
                .set("spark.worker.timeout", "600")
                .set("spark.hawser.handshake-timeout", "120s")
                .set("spark.hawser.upgrade-timeout", "60s")
                .set("spark.hawser.peer-timeout", "120s")
                .set("spark.hawser.path-timeout", "10s");
        Map<String, Long> resources = Rig.kernelResources();
        try (Cluster cluster = new Cluster(conf)) {
            assertThat(cluster.askExecutors(() -> true)).hasSize(2);
            Mishaps mishaps = new Mishaps(cluster);
            long packetsBefore = Rig.packetsSent();
            // About half of the bytes cross between the executors.
            long half = (long) MAPS * PER_MAP * SIZE / 4;
            String marks = folder.toString();
            AtomicInteger readByTask = new AtomicInteger();
            CompletableFuture<Void> job = Jobs.async(() -> assertThat(cluster.context()
                            .parallelize(
                                    IntStream.range(0, MAPS * PER_MAP).boxed().toList(), MAPS)
                            .mapToPair(key -> new Tuple2<>(key, Noise.bytes(SIZE, key)))
                            .partitionBy(new HashPartitioner(2))
                            .filter(pair -> {
                                // A task reads its local blocks first.
                                if (readByTask.incrementAndGet() == MAPS * PER_MAP / 2 * 3 / 4) {
                                    Files.createFile(Path.of(marks, "halfway" + TaskContext.getPartitionId()));
                                    awaitFile(Path.of(marks, "blocked"));
                                }
                                return Arrays.equals(pair._2(), Noise.bytes(SIZE, pair._1()));
                            })
                            .count())
                    .isEqualTo(MAPS * PER_MAP));
            awaitFile(folder.resolve("halfway0"));
            awaitFile(folder.resolve("halfway1"));
            long packets = Rig.packetsSent() - packetsBefore;
            try (Guest.Fault _ = Guest.roceBlocked()) {
                Files.createFile(folder.resolve("blocked"));
                job.get();
                Map<String, Long> metrics = cluster.metrics();
                IO.println("The devices sent " + packets + " packets before RoCE was blocked. " + metrics);
                assertThat(packets).isGreaterThan(half / 2 / MTU);
                assertThat(metrics.get("rdmaBytesReceived")).isGreaterThan(half / 2);
                assertThat(metrics.get("tcpBytesReceived")).isGreaterThan(half / 10);
                assertThat(metrics.get("failovers")).isPositive();
                assertThat(metrics).containsEntry("blocksLeftToSpark", 0L).containsEntry("fallbacks", 0L);
                assertThat(mishaps.soFar()).isEmpty();
            }
        }
        Rig.await("the devices' release", () -> Rig.kernelResources().equals(resources));
    }

    private static void awaitFile(Path file) throws InterruptedException, TimeoutException {
        for (int tries = 0; !Files.exists(file); tries++) {
            if (tries == 2000) {
                throw new TimeoutException("there is still no " + file);
            }
            Thread.sleep(500);
        }
    }
}
