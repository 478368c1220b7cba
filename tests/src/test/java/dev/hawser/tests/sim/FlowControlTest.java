package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.Hazard;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.rdma.Port;
import dev.hawser.testkit.sim.rdma.Profile;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FlowControlTest extends Simulated {
    private static final String[] SMALLEST = {"transport=rdma", "receive-depth=4", "window=1 KiB", "send-queue=1 KiB"};

    @Test
    void aCompletionBetweenTheEmptyPollAndTheArmIsDelivered() throws HawserException {
        startPair(Profile.MLX5, Script.IDLE);
        Port port = server.host.device().port(1);
        AtomicInteger landed = new AtomicInteger();
        server.process().faults(call -> {
            if (call == Call.ARM) {
                long before = port.bytesReceived();
                world.elapse(20_000);
                landed.addAndGet(port.bytesReceived() > before ? 1 : 0);
            }
            return false;
        });
        End end = connect(Script.IDLE);
        Flow flow = end.outbound().getFirst();
        for (int round = 0; round < 50; round++) {
            // The second message is on the wire while the server, woken by the first, goes back to sleep.
            send(end, 1);
            sim.runFor(Duration.ofNanos(round * 400L));
            send(end, 1);
            assertThat(timeUntil(() -> flow.receivedCount() == flow.sentCount()))
                    .isLessThan(Duration.ofMillis(1));
            sim.runFor(Duration.ofMillis(100));
        }
        assertThat(landed).hasPositiveValue();
    }

    @Test
    void aWriterThatWaitsForCreditStillReads() {
        startPair(
                Profile.MLX5,
                Script.MIXED.sending(50, 500).thinking(Duration.ofMillis(50)).read(Script.Reading.PAUSED),
                SMALLEST);
        End end = connect(Script.MIXED.sending(100, 1000));
        assertThat(timeUntil(() -> end.received() == 50)).isLessThan(Duration.ofSeconds(10));
        assertThat(end.sent()).isLessThan(100);
        assertThat(end.connection.count(Counter.WINDOW_STALLS)).isPositive();
    }

    @Test
    void creditsThatOutrunSendCompletionsNeverOverflowTheSendQueue() {
        Script chatter = Script.MIXED.sending(3000, 64).thinking(Duration.ofNanos(8_000));
        startPair(Profile.MLX5, chatter, "receive-depth=31");
        world.rate(Hazard.DELAY, 0.02);
        End end = cluster.exchange(client, server, chatter);
        cluster.assertCarried(end, true);
        assertThat(end.connection.count(Counter.CREDIT_STALLS)).isPositive();
        assertThat(end.peer().received()).isEqualTo(3000);
    }

    @ParameterizedTest
    @ValueSource(ints = {16, 3000, 200_000})
    void bothEndsFloodingThroughTheSmallestWindowFinish(int size) {
        Script flood = Script.MIXED.sending(size > 3000 ? 30 : 1000, size).fromLoop();
        startPair(Profile.MLX5, flood, SMALLEST);
        End end = connect(flood);
        assertThat(timeUntil(() -> end.isOver() && end.peer().isOver())).isLessThan(Duration.ofSeconds(3));
        cluster.assertCarried(end, true);
        assertThat(end.received()).isEqualTo(flood.messages());
    }

    @Test
    void aPausedReaderHoldsBackItsSenderAndNobodyElse() {
        startPair(
                Profile.MLX5,
                Script.IDLE.sending(1, 100).read(Script.Reading.PAUSED),
                "window=64 KiB",
                "send-queue=64 KiB");
        End end = connect(Script.MIXED.sending(500, 8000).fromLoop());
        sim.runFor(Duration.ofMinutes(2));
        assertThat(end.hasEnded()).isFalse();
        assertThat(end.peer().connection.count(Counter.BYTES_RECEIVED)).isBetween(32 * 1024L, 130 * 1024L);
        assertThat(end.sent()).isLessThan(200);

        End other = connect(Script.MIXED);
        other.peer().resume();
        cluster.awaitEnd(other);
        cluster.assertCarried(other, true);

        end.peer().resume();
        cluster.awaitEnd(end);
        cluster.assertCarried(end, true);
        assertThat(end.peer().received()).isEqualTo(500);
    }

    @ParameterizedTest
    @ValueSource(ints = {255, 4_194_303})
    void manyConnectionsFailingTogetherOverrunNoCompletionQueue(int maxCompletions) {
        Script busy = Script.MIXED.sending(40, 2000).thinking(Duration.ofMillis(20));
        startPair(Profile.MLX5.withMaxCompletions(maxCompletions), busy);
        List<Attempt> attempts =
                IntStream.range(0, 100).mapToObj(_ -> client.dial(server, busy)).toList();
        List<End> ends = attempts.stream().map(cluster::established).toList();
        assertThat(ends).allMatch(end -> end.connection.transport().rdma());
        assertThat(server.process().count(Kind.COMPLETION_QUEUE)).isGreaterThan(1);
        model.rdmaBroken();
        cluster.members().forEach(member -> member.host.device().breakQueuePairs());
        cluster.settle();
        assertThat(ends).allMatch(end -> end.error() == null && end.received() == 40);
    }
}
