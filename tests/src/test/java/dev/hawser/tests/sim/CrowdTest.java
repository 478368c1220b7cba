package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.Node;
import dev.hawser.Resource;
import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.SimFabric;
import dev.hawser.testkit.sim.SimNode;
import dev.hawser.testkit.sim.Simulation;
import dev.hawser.testkit.sim.rdma.Profile;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** More connections than there is pinned memory or queue pairs for. The simulated devices fail a run on any RNR. */
class CrowdTest {
    private static final Duration PATIENCE = Duration.ofSeconds(30);
    private static final long MEMLOCK = 8 << 20;

    private final Simulation sim = new Simulation(1);
    private final List<Connection> crowd = new ArrayList<>();
    private final List<Connection> accepted = new ArrayList<>();
    private final List<Throwable> failures = new ArrayList<>();
    private final List<SimFabric> fabrics = new ArrayList<>();
    private Host serverHost;
    private Node client;
    private Node server;
    private boolean calling;

    @Tag("slow")
    @Test
    void twentyThousandFitEightMebibytesAndTheBusyOnesHaveRdma() throws Exception {
        start(Profile.MLX5, MEMLOCK, "heartbeat=1min", "peer-timeout=5min");
        connect(20_000);
        assertBusyOnesGetRdma(parked(0, 40));
        assertBusyOnesGetRdma(parked(10_000, 40));
    }

    @ParameterizedTest
    @CsvSource({"1, false", "3, false", "1, true"})
    void idleOnesMakeWayForBusyOnes(int loops, boolean iwarp) throws Exception {
        start(iwarp ? Profile.SIW : Profile.MLX5, MEMLOCK / 2, "loops=" + loops);
        connect(300);
        assertBusyOnesGetRdma(parked(0, 10));
        assertThat(client.count(Counter.FAILOVERS) + server.count(Counter.FAILOVERS))
                .isZero();
    }

    @Test
    void theFirstBusyOnesLeaveReceivesForTheRest() throws Exception {
        start(Profile.MLX5, MEMLOCK);
        connect(500);

        assertBusyOnesGetRdma(parked(0, 60));
    }

    @Test
    void whenTheBusyOnesDoNotFitNoneLosesItsQueuePair() throws Exception {
        start(Profile.MLX5, Long.MAX_VALUE);
        serverHost.device().maxQueuePairs(5);
        connect(20);
        crowd.forEach(connection -> keepCalling(connection, new int[1]));
        sim.runFor(Duration.ofSeconds(3));
        long parkings = parkings();
        sim.runFor(Duration.ofSeconds(10));
        assertThat(parkings()).isEqualTo(parkings);
        assertThat(crowd)
                .filteredOn(connection -> connection.transport().rdma())
                .hasSize(5);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void connectionsThatRequireRdmaTakeTurnsAndNeverUseTcp(boolean serverCalls) throws Exception {
        start(Profile.MLX5, Long.MAX_VALUE, "transport=rdma");
        serverHost.device().maxQueuePairs(5);
        connect(20);
        List<int[]> counts =
                Stream.generate(() -> new int[1]).limit(crowd.size()).toList();
        for (int i = 0; i < crowd.size(); i++) {
            keepCalling((serverCalls ? accepted : crowd).get(i), counts.get(i));
        }
        for (int round = 0; round < 3; round++) {
            counts.forEach(count -> count[0] = 0);
            sim.runFor(Duration.ofSeconds(4));
            assertThat(counts).allMatch(count -> count[0] > 0);
        }
        assertThat(client.count(Counter.TCP_BYTES_SENT) + server.count(Counter.TCP_BYTES_SENT))
                .isZero();
        assertThat(crowd).allMatch(connection -> connection.transport().rdma());
    }

    @Test
    void withoutFailoverNothingIsGivenUp() throws Exception {
        start(Profile.MLX5, Long.MAX_VALUE, "failover=false");
        serverHost.device().maxQueuePairs(5);
        connect(8);
        sim.runFor(Duration.ofSeconds(2));
        crowd.subList(5, 8).forEach(connection -> keepCalling(connection, new int[1]));
        sim.runFor(Duration.ofSeconds(5));
        assertThat(parkings()).isZero();
        assertThat(crowd.subList(0, 5))
                .allMatch(connection -> connection.transport().rdma());
    }

    @Test
    void aConnectionThatHasFallenIdlePinsEightKibibytesBesideItsRings() throws Exception {
        start(Profile.MLX5, Long.MAX_VALUE);
        connect(64);
        for (int size : new int[] {60_000, 1 << 20}) {
            for (Connection connection : crowd) {
                CompletableFuture<Message> reply = connection.callAsync(new byte[size], PATIENCE);
                sim.await("the reply", PATIENCE, reply::isDone);
                reply.join().close();
            }
        }
        sim.runFor(Duration.ofSeconds(25));
        assertThat(server.resources().getFirst().flatten().stream()
                        .filter(entry -> entry.kind().equals("registration"))
                        .mapToLong(Resource::pinnedBytes)
                        .sum())
                .isEqualTo(64 * 8192);
    }

    private void assertBusyOnesGetRdma(List<Connection> busy) {
        sim.runFor(Duration.ofSeconds(1));
        assertThat(busy)
                .isNotEmpty()
                .noneMatch(connection -> connection.transport().rdma());
        busy.forEach(connection -> keepCalling(connection, new int[1]));
        sim.runFor(Duration.ofSeconds(1));
        assertThat(busy).allMatch(connection -> connection.transport().rdma());
        List<Long> onTcp = busy.stream()
                .map(connection -> connection.count(Counter.TCP_BYTES_SENT))
                .toList();
        sim.runFor(Duration.ofSeconds(3));
        assertThat(busy.stream().map(connection -> connection.count(Counter.TCP_BYTES_SENT)))
                .isEqualTo(onTcp);
        calling = false;
    }

    private List<Connection> parked(int from, int count) {
        return crowd.stream()
                .skip(from)
                .filter(connection -> !connection.transport().rdma())
                .limit(count)
                .toList();
    }

    private long parkings() {
        return client.count(Counter.PARKINGS) + server.count(Counter.PARKINGS);
    }

    private void keepCalling(Connection connection, int[] count) {
        calling = true;
        var _ = connection.callAsync(new byte[3000], PATIENCE).whenComplete((_, failure) -> {
            count[0]++;
            if (failure != null && calling) {
                failures.add(failure);
            }
            fabrics.getFirst().process().runAfter(20_000_000, () -> {
                if (calling) {
                    keepCalling(connection, count);
                }
            });
        });
    }

    private void start(Profile profile, long memlock, String... settings) throws HawserException {
        serverHost = sim.host("server", profile);
        client = open(sim.host("client", profile), memlock, settings);
        server = open(serverHost, memlock, settings);
        server.listen(":" + Member.PORT, Cluster.options("max-connections=20000", "max-per-address=20000"))
                .onAccept(connection -> {
                    accepted.add(connection);
                    connection.onMessage(request -> request.reply(request));
                });
    }

    private Node open(Host host, long memlock, String... settings) throws HawserException {
        fabrics.add(host.newProcess());
        fabrics.getLast().process().pinned().set(memlock);
        return SimNode.open(fabrics.getLast(), Cluster.options(settings)).node();
    }

    private void connect(int count) {
        while (crowd.size() < count) {
            CompletableFuture<Connection> dialled =
                    client.connectAsync(serverHost.address().getHostAddress() + ":" + Member.PORT);
            sim.await(
                    "a connection",
                    PATIENCE,
                    () -> dialled.isDone() && (dialled.isCompletedExceptionally() || accepted.size() > crowd.size()));
            crowd.add(dialled.join());
            crowd.getLast().onMessage(request -> request.reply(request));
        }
    }

    @AfterEach
    void noCallFailedAndNothingIsLeft() {
        try (sim) {
            calling = false;
            assertThat(failures).isEmpty();
            assertThat(server.count(Counter.CONNECTIONS_CLOSED)).isZero();
            CompletableFuture<Void> closed = CompletableFuture.allOf(client.closeAsync(), server.closeAsync());
            sim.await("the nodes close", PATIENCE, closed::isDone);
            assertThat(fabrics).allMatch(fabric -> fabric.process().counts().isEmpty());
        }
    }
}
