package dev.hawser.tests.sim;

import static dev.hawser.tests.sim.RudeNode.KIB;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.TransportMode;
import dev.hawser.testkit.sim.rdma.Profile;
import dev.hawser.tests.sim.RudeSender.Form;
import dev.hawser.tests.sim.RudeSender.Load;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** The rules of flow control, one by one. The workload's model checks order, memory and progress in every test. */
@ParameterizedClass
@EnumSource(names = {"TCP", "RDMA"})
class RudeApplicationsTest {
    private static final int TIGHT = 64 * KIB;
    private static final int WINDOW = 64 * KIB;
    private static final int SEND_QUEUE = 32 * KIB;
    private static final Duration MOMENT = Duration.ofSeconds(2);

    private final Cluster cluster = new Cluster(1);
    private final RudeWorkload workload = new RudeWorkload(cluster);
    private final TransportMode transport;

    RudeApplicationsTest(TransportMode transport) {
        this.transport = transport;
    }

    @AfterEach
    void end() {
        cluster.close();
    }

    @Test
    void aFanInToLateReadersStaysWithinTheBound() {
        RudeNode server = node("server", TIGHT, 16 * KIB);
        List<RudeStream> clients = connect(node("clients", RudeNode.ROOMY, 16 * KIB), server, 12);
        for (RudeStream client : clients) {
            RudeSender.onLoop(client, Load.of(10, 16 * KIB, Form.TRY_SEND));
            new RudeReader(client.peer(), MOMENT.toNanos()).echo();
        }
        workload.finish();
        assertThat(server.peak()).isGreaterThanOrEqualTo(TIGHT / 2);
        assertThat(clients).allMatch(client -> client.peer().receivedCount() == 10);
    }

    @Test
    void aRelayToASlowReaderPausesItsHandlersAndAbortsNobody() {
        RudeNode relay = node("relay", TIGHT, 32 * KIB);
        RudeStream upstream = connect(relay, node("reader", TIGHT, 32 * KIB));
        for (RudeStream client : connect(node("clients", RudeNode.ROOMY, 32 * KIB), relay, 16)) {
            RudeSender.onLoop(client, Load.of(6, 32 * KIB, Form.TRY_SEND));
            new RudeReader(client.peer()).relay(upstream);
        }
        new RudeReader(upstream.peer()).poll(10_000_000, RudeStream.ALL);
        workload.finish();
        assertThat(upstream.peer().receivedCount()).isEqualTo(16 * 6);
    }

    @Test
    void aRelayWithMemoryToSpareStillQueuesOnlyItsSendQueue() {
        RudeNode relay = node("relay", RudeNode.ROOMY, 8 * KIB);
        RudeStream upstream = connect(relay, node("reader", RudeNode.ROOMY, 8 * KIB));
        RudeStream client = connect(node("client", RudeNode.ROOMY, 8 * KIB), relay);
        RudeSender.onLoop(client, Load.of(100, 8 * KIB, Form.TRY_SEND));
        new RudeReader(client.peer()).relay(upstream);
        workload.runFor(MOMENT);
        assertThat(upstream.sentBytes()).isBetween((long) WINDOW, WINDOW + SEND_QUEUE + 3 * 8L * KIB);

        new RudeReader(upstream.peer()).echo();
        workload.finish();
        assertThat(upstream.peer().receivedCount()).isEqualTo(100);
    }

    @Test
    void callsQueueBeyondTheSendQueueAndAreRefusedAtTheBound() {
        RudeStream client = connect(node("client", 1024 * KIB, 16 * KIB), node("server", TIGHT, 16 * KIB));
        RudeSender.offLoop(client, Load.of(200, 16 * KIB, Form.CALL_ASYNC), 0);
        new RudeReader(client.peer(), MOMENT.toNanos()).echo();
        workload.finish();
        assertThat(client.sentBytes()).isBetween(256L * KIB, 1200L * KIB);
        assertThat(client.repliesTaken()).isEqualTo(client.sentCount());
    }

    @Test
    void emptyMessagesAreBoundedToo() {
        RudeStream client = connect(node("client", TIGHT, KIB), node("server", TIGHT, KIB));
        RudeSender.onLoop(client, Load.of(1_000_000, 0, Form.TRY_SEND));
        workload.finish();
        assertThat(client.sentCount()).isBetween(1, 2 * TIGHT);
    }

    @Test
    void aWaitingReaderGetsMessagesLargerThanTheBudgetWhileOthersHoldAllOfIt() {
        RudeNode server = node("server", TIGHT, 256 * KIB);
        List<RudeStream> clients = connect(node("clients", RudeNode.ROOMY, 256 * KIB), server, 6);
        List<RudeStream> unread = clients.subList(0, 4);
        unread.forEach(client -> RudeSender.onLoop(client, Load.of(100, 4 * KIB, Form.TRY_SEND)));
        workload.runFor(MOMENT);

        List<RudeStream> read = clients.subList(4, 6);
        read.forEach(client -> RudeSender.onLoop(client, Load.of(3, 256 * KIB, Form.TRY_SEND)));
        new RudeReader(read.getFirst().peer()).echo();
        new RudeReader(read.getLast().peer()).poll(0, RudeStream.ALL);
        workload.drain();
        assertThat(read).allMatch(client -> client.peer().receivedCount() == 3);
        assertThat(clients).noneMatch(client -> client.end.hasFailed());
        workload.finish();
    }

    @Test
    void aConnectionThatHoldsTheReserveIsEndedOnlyOnceAnotherHasWaited() {
        RudeNode server = node("server", TIGHT, 256 * KIB);
        List<RudeStream> clients = connect(node("clients", RudeNode.ROOMY, 256 * KIB), server, 2);
        RudeStream holder = clients.getFirst().peer();
        RudeStream waiter = clients.getLast().peer();
        RudeSender.onLoop(holder.peer(), Load.of(1, 256 * KIB, Form.TRY_SEND));
        new RudeReader(holder).hoard();
        workload.runFor(Duration.ofMinutes(1));
        assertThat(holder.receivedCount()).isOne();

        RudeSender.onLoop(waiter.peer(), Load.of(1, 256 * KIB, Form.TRY_SEND));
        new RudeReader(waiter).echo();
        workload.runFor(server.member.options.get(Option.PEER_TIMEOUT).minus(MOMENT));
        assertThat(holder.end.hasFailed()).isFalse();

        workload.drain();
        assertThat(holder.end.error()).isInstanceOf(HawserException.Limit.class).hasMessageContaining("memory-limit");
        assertThat(waiter.receivedCount()).isOne();
        workload.finish();
    }

    @Test
    void aHolderThatWaitsOnlyForItselfIsNotEnded() {
        RudeNode server = node("server", TIGHT, 256 * KIB);
        List<RudeStream> clients = connect(node("clients", RudeNode.ROOMY, 256 * KIB), server, 2);
        RudeSender.onLoop(clients.getFirst(), Load.of(100, 4 * KIB, Form.TRY_SEND));
        workload.runFor(MOMENT);

        RudeStream holder = clients.getLast().peer();
        RudeSender.onLoop(holder.peer(), Load.of(2, 48 * KIB, Form.TRY_SEND));
        new RudeReader(holder).hoard();
        workload.runFor(Duration.ofMinutes(1));
        assertThat(holder.receivedCount()).isOne();
        assertThat(server.member.node().resources().getFirst().detail()).contains("1 waiting for more");
        assertThat(holder.end.hasFailed()).isFalse();
        workload.finish();
    }

    @Test
    void whileTheBudgetHasRoomAStreamFillsItsWindowAndItsQueueUnaided() {
        RudeStream client = connect(node("client", RudeNode.ROOMY, 8 * KIB), node("server", RudeNode.ROOMY, 8 * KIB));
        RudeSender.onLoop(client, Load.of(100, 8 * KIB, Form.TRY_SEND));
        workload.drain();
        long received = client.peer().end.unfinishedBytes();
        assertThat(received).isBetween((long) WINDOW, WINDOW + 8L * KIB);
        assertThat(client.sentBytes() - received).isBetween((long) SEND_QUEUE, SEND_QUEUE + 8L * KIB);
        workload.finish();
    }

    @Test
    void callsBothWaysOnOneStreamAreAllAnswered() {
        RudeStream left = connect(node("left", TIGHT, 128 * KIB), node("right", TIGHT, 128 * KIB));
        List<RudeStream> both = List.of(left, left.peer());
        for (RudeStream stream : both) {
            new RudeReader(stream, MOMENT.toNanos()).echo();
            RudeSender.onLoop(stream, Load.of(8, 128 * KIB, Form.TRY_CALL));
        }
        workload.finish();
        assertThat(both).allMatch(stream -> stream.repliesTaken() == 8);
    }

    @Test
    void repliesOvertakeUnreadMessagesAndHoldNothingThoughNeverClosed() {
        RudeStream client = connect(node("client", TIGHT, 32 * KIB), node("server", RudeNode.ROOMY, 32 * KIB));
        RudeSender.onLoop(client.peer(), Load.of(100, 4 * KIB, Form.TRY_SEND));
        workload.runFor(MOMENT);

        new RudeReader(client.peer()).echo();
        RudeSender.offLoop(client, Load.of(20, 16, Form.UNCLOSED_CALL).repliedWith(32 * KIB), 0);
        workload.drain();
        assertThat(client.repliesTaken()).isEqualTo(20);
        assertThat(client.peer().sentCount()).isLessThan(100);
        workload.finish();
    }

    @Test
    void aCloseWaitsForAReaderThatIsSlowButSteady() {
        RudeStream client =
                connect(node("client", RudeNode.ROOMY, 32 * KIB, 1024 * KIB), node("server", TIGHT, 32 * KIB));
        RudeSender.offLoop(client, Load.of(16, 32 * KIB, Form.TRY_SEND), 0);
        workload.runFor(MOMENT);
        assertThat(client.sentCount()).isEqualTo(16);

        client.end.excuse();
        long startNs = cluster.world.nowNs();
        var _ = client.end.connection.closeAsync();
        new RudeReader(client.peer()).poll(1_000_000_000, RudeStream.ALL);
        assertThat(workload.runUntil(client.end::hasEnded, Duration.ofMinutes(1)))
                .isTrue();
        assertThat(client.end.error()).isNull();
        assertThat(client.api.confirmed()).isEqualTo(16);
        assertThat(Duration.ofNanos(cluster.world.nowNs() - startNs))
                .isGreaterThan(client.end.node.member.options.get(Option.CLOSE_TIMEOUT));
        workload.finish();
    }

    @Test
    void aStallShowsOnlyOnTheConnectionWhoseReaderCausesIt() {
        List<RudeStream> clients =
                connect(node("clients", RudeNode.ROOMY, 8 * KIB), node("server", RudeNode.ROOMY, 8 * KIB), 2);
        RudeSender.onLoop(clients.getFirst(), Load.of(100, 8 * KIB, Form.TRY_SEND));
        RudeSender.onLoop(clients.getLast(), Load.of(4, 100, Form.TRY_SEND));
        workload.drain();
        assertThat(clients.getFirst().end.connection.count(Counter.WINDOW_STALLS))
                .isPositive();
        assertThat(clients.getLast().end.connection.count(Counter.WINDOW_STALLS))
                .isZero();
        workload.finish();
    }

    @Test
    void aHandlerThatThrowsAnErrorGivesBackTheReserveAndSparesItsLoop() {
        List<RudeStream> clients =
                connect(node("clients", RudeNode.ROOMY, 256 * KIB), node("server", TIGHT, 256 * KIB), 2);
        RudeStream thrower = clients.getFirst().peer();
        thrower.end.excuse();
        thrower.api.onMessage(_ -> {
            throw cluster.world.inject(new OutOfMemoryError("in a handler"));
        });
        new RudeReader(clients.getLast().peer()).echo();
        clients.forEach(client -> RudeSender.onLoop(client, Load.of(3, 256 * KIB, Form.TRY_SEND)));
        workload.runFor(Duration.ofSeconds(10));
        assertThat(thrower.end.error()).isNotNull();
        assertThat(clients.getLast().peer().receivedCount()).isEqualTo(3);
        workload.finish();
    }

    private RudeNode node(String name, int memoryLimit, int largestMessage) {
        return node(name, memoryLimit, largestMessage, SEND_QUEUE);
    }

    private RudeNode node(String name, int memoryLimit, int largestMessage, int sendQueue) {
        Options options = Options.builder()
                .set(Option.TRANSPORT, transport)
                .set(Option.MAX_MESSAGE_SIZE, largestMessage)
                .set(Option.WINDOW, WINDOW)
                .set(Option.SEND_QUEUE, sendQueue)
                .build();
        return workload.start(cluster.sim.host(name, Profile.MLX5), memoryLimit, options);
    }

    private RudeStream connect(RudeNode client, RudeNode server) {
        RudeEnd end = workload.connect(client, server, 1);
        assertThat(end.connection.transport().rdma()).isEqualTo(transport == TransportMode.RDMA);
        return end.stream(0);
    }

    private List<RudeStream> connect(RudeNode client, RudeNode server, int count) {
        List<RudeStream> streams = new ArrayList<>();
        while (streams.size() < count) {
            streams.add(connect(client, server));
        }
        return streams;
    }
}
