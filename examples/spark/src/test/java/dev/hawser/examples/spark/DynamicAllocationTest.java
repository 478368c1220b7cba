package dev.hawser.examples.spark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.tests.support.Rig;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import scala.Tuple2;
import scala.Tuple3;

class DynamicAllocationTest {
    private static final int KEYS = 1000;

    @Test
    void executorsThatComeLaterFindEachOtherAsTheFirstDid(@TempDir Path folder) throws Exception {
        SparkConf conf = Cluster.onHawser()
                .set("spark.dynamicAllocation.enabled", "true")
                .set("spark.dynamicAllocation.shuffleTracking.enabled", "true")
                .set("spark.dynamicAllocation.executorIdleTimeout", "1s");
        try (Cluster cluster = new Cluster(conf)) {
            Set<String> first = shuffle(
                    cluster, Files.createDirectory(folder.resolve("first")).toFile());
            cluster.context().sc().cleaner().get().doCleanupShuffle(0, true);
            Rig.await(
                    "Spark to release them",
                    () -> cluster.context().statusTracker().getExecutorInfos().length == 1);

            assertThat(shuffle(
                            cluster,
                            Files.createDirectory(folder.resolve("second")).toFile()))
                    .doesNotContainAnyElementsOf(first);
        }
    }

    /** Returns the executors that read. */
    private static Set<String> shuffle(Cluster cluster, File meeting) {
        List<Tuple3<String, Integer, Map<String, Long>>> readers = cluster.context()
                .parallelize(List.of("a", "b"), 2)
                .flatMapToPair(name -> pairsOnceBothRun(meeting, name))
                .reduceByKey(Integer::sum, 4)
                .values()
                .glom()
                .map(counts -> new Tuple3<>(
                        SparkEnv.get().executorId(),
                        counts.stream().mapToInt(count -> count).sum(),
                        Cluster.ownMetrics()))
                .collect();

        assertThat(readers.stream().mapToInt(Tuple3::_2).sum()).isEqualTo(2 * KEYS);
        assertThat(readers).allSatisfy(reader -> {
            assertThat(reader._3().get("shmBytesReceived")).isPositive();
            assertThat(reader._3()).containsEntry("blocksLeftToSpark", 0L);
        });
        return readers.stream().map(Tuple3::_1).collect(Collectors.toSet());
    }

    /** An executor has one core, so this makes Spark ask for two. */
    private static Iterator<Tuple2<Integer, Integer>> pairsOnceBothRun(File meeting, String name) throws IOException {
        Files.writeString(meeting.toPath().resolve(name), "");
        Rig.await("the other executor", () -> meeting.list().length == 2);
        return IntStream.range(0, KEYS).mapToObj(key -> new Tuple2<>(key, 1)).iterator();
    }
}
