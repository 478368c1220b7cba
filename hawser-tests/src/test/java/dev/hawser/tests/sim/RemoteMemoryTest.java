package dev.hawser.tests.sim;

import static dev.hawser.tests.support.Ledger.kinds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Access;
import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.Exposure;
import dev.hawser.HawserException;
import dev.hawser.Lease;
import dev.hawser.Region;
import dev.hawser.RemoteKey;
import dev.hawser.Transfer;
import dev.hawser.testkit.sim.os.Hazard;
import dev.hawser.testkit.sim.os.Machine;
import dev.hawser.testkit.sim.rdma.Profile;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What only a simulated device can show about remote memory: hardware's ways, exact timing, and limits. */
class RemoteMemoryTest extends Simulated {
    private static final Duration LONG = Duration.ofMinutes(10);

    private Connection borrower;
    private Connection lender;

    private void open(Profile profile, String... settings) {
        startPair(profile, Script.IDLE, settings);
        End end = connect(Script.IDLE);
        borrower = end.connection;
        lender = end.peer().connection;
    }

    /** Returns a region that closes when the connection does. */
    private Region region(Member member, int size, int fill) throws HawserException {
        Region region = member.node().allocate(size);
        region.segment().fill((byte) fill);
        var _ = borrower.closed().whenComplete((_, _) -> {
            var _ = region.closeAsync();
        });
        return region;
    }

    private Exposure expose(Region region, Access access) throws HawserException {
        Lease lease = server.node().grant(LONG);
        lease.tieTo(lender);
        return lease.expose(lender, region, access);
    }

    private Throwable outcome(CompletableFuture<?> future) {
        cluster.await("a future", future::isDone);
        return future.isCompletedExceptionally() ? future.exceptionNow() : null;
    }

    private Throwable transfer(Transfer transfer, Duration timeout) {
        return outcome(borrower.transferAsync(List.of(transfer), timeout));
    }

    private static byte[] bytesOf(Region region) {
        return region.segment().toArray(ValueLayout.JAVA_BYTE);
    }

    @ParameterizedTest
    @MethodSource("dev.hawser.testkit.sim.rdma.Profile#all")
    void aKeyIsAWindowOrHasItsOwnDomainAndOnlyASoftwareDeviceLosesItsQueuePairToARevocation(Profile profile)
            throws Exception {
        open(profile);
        Region block = region(server, 6 << 20, 7);
        Exposure first = expose(block, Access.READ);
        Exposure second = expose(block.slice(10, 100), Access.WRITE);
        Region local = region(client, 6 << 20, 0);
        assertThat(transfer(Transfer.read(first.key(), 0, local), LONG)).isNull();
        assertThat(transfer(Transfer.write(second.key(), 0, local.slice(0, 100)), LONG))
                .isNull();
        assertThat(local.segment().mismatch(block.segment())).isEqualTo(-1);
        assertThat(borrower.count(Counter.RDMA_BYTES_READ)).isEqualTo(6 << 20);
        boolean windows = profile.windows() && !profile.software();
        assertThat(kinds(server.node())).filteredOn("window"::equals).hasSize(windows ? 2 : 0);
        assertThat(kinds(server.node())).filteredOn("protection-domain"::equals).hasSize(windows ? 1 : 2);

        assertThat(outcome(first.closeAsync())).isNull();
        assertThat(kinds(server.node()).contains("lending")).isEqualTo(!profile.software());
        assertThat(transfer(Transfer.read(first.key(), 0, local), LONG)).isInstanceOf(HawserException.Denied.class);
        assertThat(transfer(Transfer.write(second.key(), 0, local.slice(0, 100)), LONG))
                .isNull();
        assertThat(borrower.count(Counter.RDMA_BYTES_WRITTEN)).isEqualTo(200);
    }

    /** The deadline passes at every point of the read's way. */
    @ParameterizedTest
    @MethodSource("dev.hawser.testkit.sim.rdma.Profile#all")
    void aReadThatTimedOutNeverWritesToItsDestinationAfterwards(Profile profile) throws Exception {
        open(profile);
        RemoteKey key = expose(region(server, 1000, 7), Access.READ).key();
        Region into = region(client, 1000, 0);
        world.rate(Hazard.DELAY, 0.3);
        int timeouts = 0;
        for (long nanos = 500; nanos < 1_000_000; nanos += nanos / 4) {
            assertThat(transfer(Transfer.read(key, 0, into), LONG)).isNull();
            Throwable failure = transfer(Transfer.read(key, 0, into), Duration.ofNanos(nanos));
            timeouts += failure instanceof HawserException.Timeout ? 1 : 0;
            into.segment().fill((byte) 1);
            sim.runFor(Duration.ofMillis(50));
            assertThat(bytesOf(into)).containsOnly(1);
        }
        assertThat(timeouts).isPositive();
        assertThat(borrower.count(Counter.REMOTE_BYTES_COPIED)).isZero();
    }

    @Test
    void aWriteThatTimedOutHasAnUnknownOutcomeAndALaterOneWinsOverTcp() throws Exception {
        open(Profile.MLX5);
        Region target = region(server, 100, 0);
        RemoteKey key = expose(target, Access.WRITE).key();
        assertThat(transfer(Transfer.write(key, 0, region(client, 100, 1)), LONG))
                .isNull();
        model.rdmaBroken();
        client.host.partition(server.host, Machine.Traffic.RDMA);
        assertThat(transfer(Transfer.write(key, 0, region(client, 100, 2)), Duration.ofMillis(100)))
                .isInstanceOf(HawserException.OutcomeUnknown.class);
        assertThat(transfer(Transfer.write(key, 0, region(client, 100, 3)), LONG))
                .isNull();
        assertThat(borrower.transport().rdma()).isFalse();
        client.host.heal(server.host);
        sim.runFor(Duration.ofSeconds(10));
        assertThat(bytesOf(target)).containsOnly(3);
        assertThat(transfer(Transfer.write(key, 0, region(client, 100, 4)), LONG))
                .isNull();
        assertThat(borrower.count(Counter.RDMA_BYTES_WRITTEN)).isEqualTo(200);
    }

    @Test
    void aRevocationNeedsNothingFromAFrozenPeer() throws Exception {
        open(Profile.RXE);
        Exposure exposure = expose(region(server, 100, 0), Access.WRITE);
        assertThat(transfer(Transfer.write(exposure.key(), 0, region(client, 100, 1)), LONG))
                .isNull();
        assertThat(borrower.count(Counter.RDMA_BYTES_WRITTEN)).isEqualTo(100);
        client.freeze();
        CompletableFuture<Void> closed = exposure.closeAsync();
        assertThat(timeUntil(closed::isDone)).isLessThan(Duration.ofMillis(10));
        client.process().thaw();
    }

    @Test
    void memoryThatCannotBePinnedIsCopiedInstead() throws Exception {
        open(Profile.MLX5, "pinned-limit=2M");
        Region small = region(client, 1000, 0);
        Region large = region(client, 3 << 20, 0);
        RemoteKey smallKey = expose(region(server, 1000, 7), Access.READ).key();
        RemoteKey largeKey = expose(region(server, 3 << 20, 8), Access.READ).key();
        assertThat(transfer(Transfer.read(smallKey, 0, large.slice(0, 1000)), LONG))
                .isNull();
        assertThat(transfer(Transfer.read(largeKey, 0, small), LONG)).isNull();
        assertThat(bytesOf(large.slice(0, 1000))).containsOnly(7);
        assertThat(bytesOf(small)).containsOnly(8);
        assertThat(borrower.count(Counter.REMOTE_BYTES_COPIED)).isEqualTo(2000);
        assertThat(transfer(Transfer.read(smallKey, 0, small), LONG)).isNull();
        assertThat(borrower.count(Counter.RDMA_BYTES_READ)).isEqualTo(1000);
    }

    @Test
    void aBatchMayNameMoreKeysThanCanBeAskedForAtOnceButNotMoreTransfersThanTheLimit() throws Exception {
        open(Profile.MLX5);
        Region block = region(server, 200, 7);
        Region into = region(client, 200, 0);
        List<Transfer> batch = new ArrayList<>();
        for (int i = 0; i < 200; i++) {
            batch.add(Transfer.read(expose(block.slice(i, 1), Access.READ).key(), 0, into.slice(i, 1)));
        }
        assertThat(outcome(borrower.transferAsync(Collections.nCopies(65_537, batch.getFirst()), LONG)))
                .isInstanceOf(HawserException.Limit.class);
        assertThat(outcome(borrower.transferAsync(batch, LONG))).isNull();
        assertThat(bytesOf(into)).containsOnly(7);
        assertThat(borrower.count(Counter.RDMA_BYTES_READ)).isEqualTo(200);
    }

    @Test
    void aRemoteHolderKeepsALeaseAliveUntilItStops() throws Exception {
        open(Profile.MLX5);
        Lease lease = server.node().grant(Duration.ofSeconds(1));
        for (int i = 0; i < 10; i++) {
            sim.runFor(Duration.ofMillis(600));
            CompletableFuture<Duration> life = borrower.keepAliveAsync(lease.id(), LONG);
            assertThat(outcome(life)).isNull();
            assertThat(life.resultNow()).hasSeconds(1);
        }
        assertThat(timeUntil(lease.ended()::isDone)).isBetween(Duration.ofMillis(990), Duration.ofMillis(1100));
        assertThat(outcome(borrower.keepAliveAsync(lease.id(), LONG))).isInstanceOf(HawserException.Denied.class);

        server.freeze();
        assertThat(outcome(borrower.keepAliveAsync(1, Duration.ofMillis(1))))
                .isInstanceOf(HawserException.Timeout.class);
        List<CompletableFuture<Duration>> flood = IntStream.range(0, 1024)
                .mapToObj(_ -> borrower.keepAliveAsync(1, LONG))
                .toList();
        assertThat(outcome(flood.getLast())).isInstanceOf(HawserException.Limit.class);
        server.process().thaw();
        assertThat(outcome(flood.getFirst())).isInstanceOf(HawserException.Denied.class);
    }

    @Test
    void aSendInPlaceSurvivesAFailoverAndFailsWithItsConnection() throws Exception {
        client = cluster.start(sim.host("client", Profile.MLX5));
        server = cluster.start(sim.host("server", Profile.MLX5));
        List<byte[]> received = new ArrayList<>();
        server.node()
                .listen(":" + Member.PORT)
                .onAccept(connection -> connection.onMessage(message -> received.add(message.toByteArray())));
        CompletableFuture<Connection> dialled = client.node().connectAsync(server.address());
        assertThat(outcome(dialled)).isNull();
        borrower = dialled.resultNow();
        Region region = region(client, 200_000, 7);
        client.host.partition(server.host, Machine.Traffic.RDMA);
        assertThat(outcome(borrower.sendInPlace(region, region.slice(0, 5)))).isNull();
        assertThat(received)
                .singleElement()
                .satisfies(bytes -> assertThat(bytes).hasSize(200_005).containsOnly(7));
        assertThat(borrower.count(Counter.FAILOVERS)).isOne();
        server.kill();
        assertThat(outcome(borrower.sendInPlace(region))).isInstanceOf(HawserException.Lost.class);
    }
}
