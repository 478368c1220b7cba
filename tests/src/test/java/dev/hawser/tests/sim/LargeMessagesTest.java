package dev.hawser.tests.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Access;
import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.Node;
import dev.hawser.Region;
import dev.hawser.RemoteKey;
import dev.hawser.Transfer;
import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.SimNode;
import dev.hawser.testkit.sim.Simulation;
import dev.hawser.testkit.sim.rdma.Profile;
import dev.hawser.tests.support.Noise;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Messages whose receives lie in their own buffers, and transfers, on links of 10 Gbit/s. */
class LargeMessagesTest {
    private static final Duration PATIENCE = Duration.ofSeconds(30);
    private static final Duration DELAY = Duration.ofNanos(10_000);
    private static final int SIZE = 6 << 20;
    private static final MemorySegment BYTES = MemorySegment.ofArray(Noise.bytes(SIZE, 1));

    private final Simulation sim = new Simulation(1);
    private final List<SimNode> nodes = new ArrayList<>();
    private final List<Host> hosts = new ArrayList<>();
    private Connection client;
    private Connection server;

    @Test
    void theDeviceWritesTheCallersRegionItself() throws Exception {
        start(1);
        Region region = node(1).allocate(SIZE);
        CompletableFuture<Message> message = server.receiveAsync(region, PATIENCE);
        assertThat(client.trySend(BYTES)).isTrue();
        await(() -> region.segment().asSlice(0, 1 << 20).mismatch(BYTES.asSlice(0, 1 << 20)) < 0);
        assertThat(message).isNotDone();
        assertThat(result(message).segment().mismatch(BYTES)).isEqualTo(-1);
    }

    @Test
    void aCancelledReceiveEndsWhenTheDeviceHasLetGoAndLosesNothing() throws Exception {
        start(1);
        Region region = node(1).allocate(SIZE);
        CompletableFuture<Message> cancelled = server.receiveAsync(region, PATIENCE);
        assertThat(client.trySend(BYTES)).isTrue();
        await(() -> hosts.get(1).port(0).bytesReceived() > 1 << 20);
        assertThat(cancelled.cancel(true)).isFalse();
        await(cancelled::isCancelled);
        region.segment().fill((byte) 0);
        assertThat(result(server.receiveAsync(node(1).allocate(SIZE), PATIENCE))
                        .segment()
                        .mismatch(BYTES))
                .isEqualTo(-1);
        assertThat(region.segment().mismatch(MemorySegment.ofArray(new byte[SIZE])))
                .isEqualTo(-1);
        assertThat(server.count(Counter.FAILOVERS)).isZero();
    }

    @Test
    void aFrozenPeerCannotKeepTheRegion() throws Exception {
        start(1);
        server.onMessage(request -> request.reply(BYTES));
        CompletableFuture<Message> reply =
                client.callAsync(MemorySegment.NULL, node(0).allocate(SIZE), Duration.ofSeconds(1));
        await(() -> hosts.get(0).port(0).bytesReceived() > 1 << 20);
        nodes.get(1).process().freeze();
        sim.await("the call ends", Duration.ofSeconds(4), reply::isDone);
        assertThat(reply.exceptionNow()).isInstanceOf(HawserException.Timeout.class);
        nodes.get(1).process().thaw();
        assertThat(result(client.callAsync(MemorySegment.NULL, PATIENCE)).size())
                .isEqualTo(SIZE);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void anEndThatCannotPinItCopiesIt(int poorEnd) throws Exception {
        start(1);
        nodes.get(poorEnd).process().pinned().set(4 << 20);
        for (int i = 0; i < 3; i++) {
            CompletableFuture<Message> message = server.receiveAsync(node(1).allocate(SIZE), PATIENCE);
            await(() -> send(client));
            assertThat(result(message).segment().mismatch(BYTES)).isEqualTo(-1);
        }
        assertThat(client.count(Counter.TCP_BYTES_SENT)).isZero();
    }

    @ParameterizedTest
    @ValueSource(strings = {"message", "read", "write"})
    void eightRailsCarryWhatEachCan(String how) throws Exception {
        start(8);
        hosts.forEach(host -> host.port(7).link(1, DELAY));
        // New regions would go to whichever rails pin them first, so the same two are used until all have.
        Callable<CompletableFuture<?>> again = mover(how, 3 + 16);
        for (int i = 0; i < 3; i++) {
            result(again.call());
            sim.runFor(Duration.ofMillis(100));
        }
        int to = how.equals("read") ? 0 : 1;
        long[] before =
                IntStream.range(0, 8).mapToLong(rail -> carried(to, rail)).toArray();
        List<CompletableFuture<?>> moves = new ArrayList<>();
        for (int i = 0; i < 16; i++) {
            moves.add(again.call());
        }
        moves.forEach(this::result);
        for (int rail = 0; rail < 7; rail++) {
            assertThat(carried(to, rail) - before[rail]).isGreaterThan(2 * (carried(to, 7) - before[7]));
        }
        assertThat(carried(to, 7)).isGreaterThan(before[7]);
    }

    @ParameterizedTest
    @ValueSource(strings = {"message", "read", "write"})
    void losingARailInTheMiddleLosesNothing(String how) throws Exception {
        start(2);
        result(move(how));
        long before = carried(0, 1) + carried(1, 1);
        CompletableFuture<?> moved = move(how);
        await(() -> carried(0, 1) + carried(1, 1) > before + SIZE / 8);
        assertThat(moved).isNotDone();
        hosts.get(1).cut(1);
        result(moved);
        assertThat(client.count(Counter.TCP_BYTES_SENT) + client.count(Counter.REMOTE_BYTES_COPIED))
                .isZero();
    }

    /** Moves the bytes one way or the other, and checks them when they are there. */
    private CompletableFuture<?> move(String how) throws Exception {
        return mover(how, 1).call();
    }

    private Callable<CompletableFuture<?>> mover(String how, int times) throws HawserException {
        if (how.equals("message")) {
            return () -> {
                Region into = node(1).allocate(SIZE);
                CompletableFuture<?> moved = server.receiveAsync(into, PATIENCE);
                await(() -> send(client));
                return moved.thenRun(() -> assertHasTheBytes(into));
            };
        }
        boolean write = how.equals("write");
        Region near = node(0).allocate((long) SIZE * (write ? 1 : times));
        Region far = node(1).allocate(SIZE);
        (write ? near : far).segment().copyFrom(BYTES);
        RemoteKey key =
                node(1).grant(PATIENCE).expose(server, far, Access.READ_WRITE).key();
        AtomicInteger begun = new AtomicInteger();
        return () -> {
            // Reads that are under way must not share their destination.
            Region local = write ? near : near.slice((long) SIZE * begun.getAndIncrement(), SIZE);
            return client.transferAsync(List.of(new Transfer(write, key, 0, local)), PATIENCE)
                    .thenRun(() -> assertHasTheBytes(write ? far : local));
        };
    }

    private static void assertHasTheBytes(Region region) {
        assertThat(region.segment().mismatch(BYTES)).isEqualTo(-1);
    }

    private long carried(int end, int rail) {
        return hosts.get(end).port(rail).bytesReceived()
                + hosts.get(end).port(rail).oneSidedBytes();
    }

    private static boolean send(Connection connection) {
        try {
            return connection.trySend(BYTES);
        } catch (HawserException e) {
            throw new AssertionError(e);
        }
    }

    private void start(int rails) throws HawserException {
        for (String name : List.of("client", "server")) {
            Host host = sim.host(name, Profile.MLX5);
            for (int rail = 1; rail < rails; rail++) {
                host.addAddress(
                        "198.18." + rail + "." + (hosts.size() + 1),
                        host.addDevice(Profile.MLX5).port(1),
                        0);
            }
            IntStream.range(0, rails).forEach(rail -> host.port(rail).link(10, DELAY));
            String addresses = IntStream.range(0, rails)
                    .mapToObj(rail -> host.address(rail).getHostAddress())
                    .collect(Collectors.joining(","));
            hosts.add(host);
            nodes.add(SimNode.open(
                    host.newProcess(), Cluster.options("rdma-address=" + addresses, "memory-limit=1 GiB")));
        }
        node(1).listen(":" + Member.PORT).onAccept(accepted -> server = accepted);
        client = result(node(0).connectAsync(hosts.get(1).address().getHostAddress() + ":" + Member.PORT));
        sim.runFor(Duration.ofMillis(100));
    }

    private Node node(int end) {
        return nodes.get(end).node();
    }

    private void await(java.util.function.BooleanSupplier condition) {
        sim.await("the test's condition", PATIENCE, condition);
    }

    private <T> T result(CompletableFuture<T> future) {
        await(future::isDone);
        return future.join();
    }

    @AfterEach
    void nothingIsLeft() {
        try (sim) {
            result(CompletableFuture.allOf(node(0).closeAsync(), node(1).closeAsync()));
            assertThat(nodes).allMatch(node -> node.process().counts().isEmpty());
        }
    }
}
