package dev.hawser.tests.connection;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.Options;
import dev.hawser.tests.support.Baseline;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Rig;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** More connections than there is pinned memory for, on the kernel's device. Both ends of each are in one node. */
@Tag(Rig.RDMA)
@Tag(Rig.GUEST)
class RdmaCrowdTest {
    @ParameterizedTest
    @ValueSource(strings = {"auto", "rdma"})
    void fortyShareAMebibyteAndAHalf(String transport) throws Exception {
        Baseline baseline = new Baseline(Medium.RDMA);
        long notReady = receiverNotReady();
        assertThat(Crowd.run(transport, 40, "1536 KiB")).contains("no call failed");
        assertThat(receiverNotReady()).isEqualTo(notReady);
        baseline.assertRestored();
    }

    @Tag(Rig.THOROUGH)
    @ParameterizedTest
    @ValueSource(strings = {"auto", "rdma"})
    void aThousandShareTheCommonMemlockLimit(String transport) {
        long notReady = receiverNotReady();
        String report = MemlockTest.runUnprivileged(Crowd.class, transport);
        IO.println(report);
        assertThat(report).contains("no call failed");
        assertThat(receiverNotReady()).isEqualTo(notReady);
    }

    /** iWARP has no such counter. A SEND that finds no receive ends its queue pair, which the crowd sees as a failover. */
    private static long receiverNotReady() {
        return Rig.serverDevice().startsWith("siw") ? 0 : Rig.receiverNotReady();
    }

    static final class Crowd {
        private static final Duration PATIENCE = Duration.ofSeconds(60);

        private Crowd() {}

        static void main(String[] arguments) throws Exception {
            IO.println(run(arguments[0], 1000, "1 GiB"));
        }

        static String run(String transport, int count, String pinnedLimit) throws Exception {
            if (System.getenv("RDMA_GUEST") == null) {
                throw new IllegalStateException("this dials an address that exists only in the guest");
            }
            try (Node node = Node.open(Options.builder()
                    .set("transport", transport)
                    .set("setup", System.getenv().getOrDefault("HAWSER_TEST_SETUP", "auto"))
                    .set("from", "10.77.0.2")
                    .set("pinned-limit", pinnedLimit)
                    .set("handshake-timeout", "60s")
                    .set("upgrade-timeout", "30s")
                    // One emulated CPU cannot answer the default heartbeats of so many.
                    .set("heartbeat", "60s")
                    .set("peer-timeout", "5min")
                    .set("path-timeout", "60s")
                    .set("close-timeout", "2min")
                    .build())) {
                Listener listener = node.listen("10.77.0.1:0");
                listener.onAccept(connection -> connection.onMessage(message -> message.reply(message)));
                List<Connection> crowd = new ArrayList<>();
                while (crowd.size() < count) {
                    crowd.add(node.connect("10.77.0.1:" + listener.address().getPort()));
                }
                for (Connection connection : crowd) {
                    call(connection);
                }
                long slowestNs = 0;
                for (int busy = 0; busy < 5; busy++) {
                    Connection parked = crowd.stream()
                            .filter(connection -> !hasQueuePair(connection))
                            .findFirst()
                            .orElseThrow();
                    long startNs = System.nanoTime();
                    for (long sent = parked.count(Counter.RDMA_BYTES_SENT);
                            sent == parked.count(Counter.RDMA_BYTES_SENT); ) {
                        call(parked);
                        check(System.nanoTime() - startNs < PATIENCE.toNanos(), "a busy connection stays on TCP");
                    }
                    slowestNs = Math.max(slowestNs, System.nanoTime() - startNs);
                }
                check(
                        node.count(Counter.PARKINGS) > 0 && node.count(Counter.FAILOVERS) == 0,
                        "none was parked, or one failed");
                check(transport.equals("auto") || node.count(Counter.TCP_BYTES_SENT) == 0, "data took TCP");
                return "no call failed; %d parkings; a busy connection had RDMA again after at most %d ms"
                        .formatted(node.count(Counter.PARKINGS), slowestNs / 1_000_000);
            }
        }

        private static boolean hasQueuePair(Connection connection) {
            return connection.transport().rdma()
                    && !connection.transport().detail().startsWith("parked");
        }

        private static void call(Connection connection) throws Exception {
            byte[] payload = new byte[2000];
            new SplittableRandom().nextBytes(payload);
            check(Arrays.equals(connection.call(payload, PATIENCE).toByteArray(), payload), "a reply is damaged");
        }

        /** The unprivileged process has no AssertJ. */
        private static void check(boolean holds, String fault) {
            if (!holds) {
                throw new AssertionError(fault);
            }
        }
    }
}
