package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Stream;
import dev.hawser.testkit.sim.rdma.Profile;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PrioritiesTest extends Simulated {
    private static final int BULK_STREAMS = 3;
    private static final int SEND_QUEUE = 512 << 10;
    private static final int FRAME = 64 << 10;

    private final long[] arrived = new long[1 + BULK_STREAMS];
    private Connection sender;
    private Connection receiver;
    private Runnable onControl = () -> {};
    private int controls;

    PrioritiesTest() {
        super(false);
    }

    @ParameterizedTest
    @ValueSource(strings = {"rdma", "tcp"})
    void aControlMessageWaitsBehindAtMostASendQueueAndAFrameOfEachBulkStream(String mode) throws Exception {
        flood(mode, true);
        sender.setPriority(1);
        for (int round = 0; round < 20; round++) {
            sim.runFor(Duration.ofNanos(world.random().nextLong(30_000)));
            assertThat(bulkThatOvertakes(1, 100)).allMatch(bytes -> bytes <= SEND_QUEUE + FRAME);
        }
        assertThat(arrived[1]).isGreaterThan(4L * SEND_QUEUE);
        assertThat(sender.count(Counter.RDMA_BYTES_SENT) > 0).isEqualTo(mode.equals("rdma"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"rdma", "tcp"})
    void aHigherPriorityGoesFirstAndEqualOnesTakeTurns(String mode) throws Exception {
        flood(mode, true);
        int count = SEND_QUEUE / FRAME - 1;

        long amongEquals = bulkThatOvertakes(count, FRAME).stream()
                .mapToLong(bytes -> bytes)
                .sum();
        cluster.await("the send queue has room again", () -> sender.confirmed() == controls);
        sender.setPriority(1);
        long ahead = bulkThatOvertakes(count, FRAME).stream()
                .mapToLong(bytes -> bytes)
                .sum();

        assertThat(amongEquals).isGreaterThan((long) BULK_STREAMS * (count - 1) * FRAME);
        assertThat(ahead).isLessThan(amongEquals / 2);
    }

    @ParameterizedTest
    @ValueSource(strings = {"rdma", "tcp"})
    void aControlMessageNeverWaitsBehindStreamsThatNobodyReads(String mode) throws Exception {
        flood(mode, false);
        sim.runFor(Duration.ofSeconds(1));
        assertThat(sender.count(Counter.WINDOW_STALLS)).isPositive();

        assertThat(sender.trySend(Payloads.of(1, 100))).isTrue();

        assertThat(timeUntil(() -> arrived[0] > 0)).isLessThan(Duration.ofMillis(1));
    }

    @AfterEach
    void abort() {
        sender.abort();
        receiver.abort();
    }

    /** Sends on stream 0, and returns how much of each bulk stream arrives before all of that has. */
    private List<Long> bulkThatOvertakes(int count, int size) throws HawserException {
        long[] before = arrived.clone();
        for (int i = 0; i < count; i++) {
            assertThat(sender.trySend(Payloads.of(i, size))).isTrue();
        }
        List<Long> overtook = new ArrayList<>();
        onControl = () -> {
            if (arrived[0] == before[0] + (long) count * size) {
                IntStream.rangeClosed(1, BULK_STREAMS).forEach(id -> overtook.add(arrived[id] - before[id]));
            }
        };
        cluster.await("the control messages arrive", () -> !overtook.isEmpty());
        return overtook;
    }

    private void flood(String mode, boolean read) throws HawserException {
        startPair(Profile.MLX5, Script.IDLE, "transport=" + mode, "send-queue=" + SEND_QUEUE, "receive-depth=4");
        List<Connection> ends = connectBare();
        sender = ends.getFirst();
        receiver = ends.getLast();
        receiver.onMessage(message -> {
            controls++;
            arrived[0] += message.size();
            onControl.run();
        });
        for (int i = 1; i <= BULK_STREAMS; i++) {
            int id = i;
            Stream bulk = sender.stream(id);
            bulk.onWritable(() -> {
                while (bulk.trySend(Payloads.of(id, FRAME / 2))) {
                    // Keeps the queue full.
                }
            });
            if (read) {
                receiver.stream(id).onMessage(message -> arrived[id] += message.size());
            }
        }
        sim.runFor(Duration.ofNanos(200_000));
    }
}
