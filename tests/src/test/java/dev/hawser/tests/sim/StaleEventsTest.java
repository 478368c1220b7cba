package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Counter;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.FaultPlan;
import dev.hawser.testkit.sim.os.Hazard;
import dev.hawser.testkit.sim.rdma.Device;
import dev.hawser.testkit.sim.rdma.Profile;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class StaleEventsTest extends Simulated {
    private static final Script FLOOD = Script.MIXED.sending(60, 20_000).fromLoop();

    @Test
    void aDestroyedQueuePairsCompletionsNeverReachItsSuccessor() {
        // Soft-RoCE leaves them in the shared queue, and without a flush the queue pair goes while they are there.
        startPair(Profile.RXE, FLOOD);
        cluster.members().forEach(member -> member.process().faults(FaultPlan.always(Call.TO_ERROR)));
        world.rate(Hazard.STALL, 0.05);
        End bystander = connect(Script.IDLE);
        for (int i = 1; i <= 40; i++) {
            End old = connect(FLOOD);
            int received = i;
            cluster.await("it is under load", () -> old.received() >= received);
            old.abort();
            End next = cluster.exchange(client, server, FLOOD);
            cluster.assertCarried(next, true);
            assertThat(next.received()).isEqualTo(FLOOD.messages());
        }
        assertThat(bystander.hasEnded()).isFalse();
    }

    @Test
    void aQueuePairReplacedBetweenTwoPollsLeavesItsSuccessorAlone() {
        startPair(Profile.RXE, Script.IDLE);
        server.process().faults(FaultPlan.always(Call.TO_ERROR));
        End end = connect(Script.IDLE);
        // On thawing, the server reads the end of the old path and the next offer at once, with the flushes unpolled.
        server.freeze();
        server.host.device().breakQueuePairs();
        client.host.device().breakQueuePairs();
        sim.runFor(Duration.ofMillis(500));
        assertThat(end.connection.transport().rdma()).isFalse();
        server.process().thaw();
        cluster.await("RDMA is back", () -> end.connection.transport().rdma());
        assertThat(server.host.device().transitions())
                .filteredOn(Transition.Init.class::isInstance)
                .hasSize(2);
    }

    @Test
    void terminalEventsInAnyOrderAndRepeatedEndAConnectionOnce() {
        startPair(Profile.MLX5, Script.IDLE, "transport=rdma");
        world.rate(Hazard.REPEATED_EVENT, 1);
        world.rate(Hazard.DELAY, 0.5);
        for (int i = 1; i <= 50; i++) {
            End end = connect(FLOOD.then(Script.Ending.HOLD));
            model.broken();
            Device device = client.host.device();
            List<Runnable> blows = new ArrayList<>(
                    List.of(device::breakQueuePairs, device.port(1)::down, device::remove, end.peer()::abort));
            Collections.shuffle(blows, world.random());
            blows.forEach(blow -> end.later(world.random().nextLong(20_000), blow));
            cluster.settle();
            assertThat(end.error()).isNotNull();
            assertThat(client.node().count(Counter.CONNECTIONS_CLOSED)).isEqualTo(i);
            client.host.replaceDevice();
        }
    }

    @Test
    void dataThatOvertakesTheEndOfTheHandshakeIsDeliveredInOrder() {
        startPair(Profile.MLX5, FLOOD);
        // Every TCP write is held up, so the server's first messages arrive by RDMA before its last word by TCP.
        sim.tcp().tamper((_, _, written) -> List.of(written));
        End end = connect(Script.IDLE.sending(1, 10));
        assertThat(client.host.device().port(1).bytesReceived()).isGreaterThan(1000);
        end.resume();
        cluster.awaitEnd(end);
        cluster.assertCarried(end, true);
        assertThat(end.received()).isEqualTo(FLOOD.messages());
    }

    @Test
    void anEarlierAttemptsAnswerIsIgnoredDuringALaterOne() {
        startPair(Profile.MLX5, Script.IDLE);
        List<byte[]> fromServer = new ArrayList<>();
        AtomicBoolean replaying = new AtomicBoolean();
        AtomicInteger replays = new AtomicInteger();
        sim.tcp().tamper((fromDialer, offset, written) -> {
            if (fromDialer || offset == 0) {
                return List.of(written);
            }
            if (!replaying.get()) {
                fromServer.add(written);
                return List.of(written);
            }
            replays.incrementAndGet();
            List<byte[]> pieces = new ArrayList<>(fromServer);
            pieces.add(written);
            return pieces;
        });
        End end = connect(Script.IDLE);
        assertThat(fromServer).isNotEmpty();
        replaying.set(true);
        model.rdmaBroken();
        client.host.device().breakQueuePairs();
        cluster.await("it is on TCP", () -> !end.connection.transport().rdma());
        sim.await(
                "it is back on RDMA",
                Duration.ofSeconds(10),
                () -> end.connection.transport().rdma());
        assertThat(replays).hasPositiveValue();
        assertThat(client.host.device().transitions())
                .filteredOn(Transition.Init.class::isInstance)
                .hasSize(2);
    }
}
