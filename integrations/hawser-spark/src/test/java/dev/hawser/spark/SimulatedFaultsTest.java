package dev.hawser.spark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Counter;
import dev.hawser.Node;
import dev.hawser.Options;
import dev.hawser.testkit.TestHost;
import dev.hawser.testkit.TestNetwork;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Fetches between two simulated RDMA hosts, with a fault once half of the blocks have been asked for. */
class SimulatedFaultsTest {
    private static final int BLOCKS = 2 * Request.MAX_BLOCKS;

    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(strings = {"blocked", "port down", "device removed", "crash"})
    void everyBlockIsHeardOfOnce(String fault) throws Exception {
        Options.Builder options = Options.builder().set("path-timeout", "300ms").set("checked", "true");
        try (TestNetwork network = TestNetwork.create()) {
            TestHost nearHost = network.rdmaHost("near");
            TestHost farHost = network.rdmaHost("far");
            try (Node near = nearHost.openNode(options.build());
                    Node far = farHost.openNode(options.set("name", "far").build());
                    Executors both = new Executors(folder, near, farHost.address(), Duration.ofMinutes(2), false)) {
                List<Executors.Heard> expected =
                        both.write(new Random(1).ints(BLOCKS, 0, 40_000).toArray());
                CountDownLatch struck = new CountDownLatch(1);
                both.serve(far, new BlockServer(block -> {
                    if (block.mapId() == Request.MAX_BLOCKS) {
                        await(struck);
                    }
                    return both.find(block);
                })::serve);
                both.ask(null, expected.stream().map(Executors.Heard::name).toArray(String[]::new));
                List<Executors.Heard> heard = both.next(10);
                assertThat(near.count(Counter.RDMA_BYTES_RECEIVED)).isPositive();
                switch (fault) {
                    case "blocked" -> network.blockRdma(nearHost, farHost);
                    case "port down" -> farHost.portDown();
                    case "device removed" -> nearHost.removeDevice();
                    default -> farHost.crash();
                }
                struck.countDown();
                heard.addAll(both.next(BLOCKS - 10));

                if (fault.equals("crash")) {
                    assertThat(heard).extracting(Executors.Heard::name).doesNotHaveDuplicates();
                    assertThat(heard)
                            .filteredOn(each -> !each.outcome().equals("spark"))
                            .isSubsetOf(expected)
                            .hasSizeLessThan(BLOCKS);
                } else {
                    assertThat(heard).containsExactlyInAnyOrderElementsOf(expected);
                    assertThat(near.count(Counter.TCP_BYTES_RECEIVED)).isGreaterThan(1 << 20);
                }
            }
        }
    }

    private static void await(CountDownLatch latch) throws IOException {
        try {
            latch.await();
        } catch (InterruptedException e) {
            throw new IOException(e);
        }
    }
}
