package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.testkit.sim.rdma.Profile;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** How long messages gather in a socket, when they come at 2 GB/s. */
class WakeUpsTest extends Simulated {
    private static final MemorySegment MESSAGE = MemorySegment.ofArray(new byte[60_000]);
    private static final Duration GAP = Duration.ofNanos(30_000);
    private static final long PROMPT_NS = 300_000;

    private final List<Long> arrivals = new ArrayList<>();
    private Connection sender;
    private Connection receiver;
    private boolean answers;

    WakeUpsTest() {
        super(false);
    }

    @BeforeEach
    void connect() throws HawserException {
        sim.tcp().bufferBytes(4 << 20);
        startPair(Profile.MLX5, Script.IDLE, "transport=tcp");
        List<Connection> ends = connectBare();
        sender = ends.getFirst();
        receiver = ends.getLast();
        sender.onMessage(_ -> {});
        receiver.onMessage(_ -> {
            arrivals.add(world.nowNs());
            if (answers) {
                receiver.send(new byte[8]);
            }
        });
    }

    @AfterEach
    void abort() {
        assertThat(receiver.count(Counter.TCP_BYTES_RECEIVED)).isGreaterThan(MESSAGE.byteSize());
        sender.abort();
        receiver.abort();
    }

    @Test
    void aLongStreamWakesItsReaderRarelyAndItsEndWaitsAMillisecond() throws Exception {
        List<Long> delays = burst(400);

        assertThat(delays.subList(200, 400)).anyMatch(delay -> delay > PROMPT_NS);
        assertThat(delays).allMatch(delay -> delay < 1_500_000);
        assertThat(burst(1)).allMatch(delay -> delay < PROMPT_NS);
    }

    @Test
    void requestsThatAreAnsweredNeverWait() throws Exception {
        answers = true;

        assertThat(burst(400).subList(50, 400)).allMatch(delay -> delay < PROMPT_NS);
    }

    @Test
    void burstsThatAreTooShortToGainStopWaiting() throws Exception {
        assertThat(burst(200).subList(50, 200)).anyMatch(delay -> delay > PROMPT_NS);

        assertThat(burst(200).subList(50, 200)).allMatch(delay -> delay < PROMPT_NS);
    }

    @Test
    void theEndOfALargeMessageNeverWaits() throws Exception {
        MemorySegment large = MemorySegment.ofArray(new byte[(3 << 20) + 1]);
        for (int i = 0; i < 10; i++) {
            arrivals.clear();
            long sentNs = world.nowNs();
            assertThat(sender.trySend(large)).isTrue();
            sim.runFor(Duration.ofMillis(5));
            assertThat(arrivals.getFirst() - sentNs).isLessThan(3 * PROMPT_NS);
        }
    }

    /** Returns how long each message took. */
    private List<Long> burst(int count) throws HawserException {
        arrivals.clear();
        List<Long> sent = new ArrayList<>();
        while (sent.size() < count) {
            assertThat(sender.trySend(MESSAGE)).isTrue();
            sent.add(world.nowNs());
            sim.runFor(GAP);
        }
        sim.runFor(Duration.ofMillis(10));
        assertThat(arrivals).hasSize(count);
        return IntStream.range(0, count)
                .mapToObj(i -> arrivals.get(i) - sent.get(i))
                .toList();
    }
}
