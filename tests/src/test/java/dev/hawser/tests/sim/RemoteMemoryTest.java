package dev.hawser.tests.sim;

import static dev.hawser.tests.support.Ledger.kinds;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.Access;
import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.Exposure;
import dev.hawser.HawserException;
import dev.hawser.Lease;
import dev.hawser.Region;
import dev.hawser.RemoteKey;
import dev.hawser.Resource;
import dev.hawser.SendBuffer;
import dev.hawser.Transfer;
import dev.hawser.testkit.sim.Host;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.FaultPlan;
import dev.hawser.testkit.sim.os.Hazard;
import dev.hawser.testkit.sim.os.Machine;
import dev.hawser.testkit.sim.rdma.Profile;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What only a simulated device can show about remote memory: hardware's ways, exact timing, and limits. */
class RemoteMemoryTest extends Simulated {
    private static final Duration LONG = Duration.ofMinutes(10);

    @TempDir
    private Path folder;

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

    private Region register(Member member, MemorySegment memory) throws HawserException {
        Region region = member.node().register(memory);
        var _ = borrower.closed().whenComplete((_, _) -> {
            var _ = region.closeAsync();
        });
        return region;
    }

    private MemorySegment mappedFile(int size, int fill) throws IOException {
        try (FileChannel file = FileChannel.open(Files.createTempFile(folder, "mapped", ""), READ, WRITE)) {
            return file.map(FileChannel.MapMode.READ_WRITE, 0, size, Arena.ofAuto())
                    .fill((byte) fill);
        }
    }

    /** Counts a member's calls of one kind from now on. */
    private static AtomicInteger count(Member member, Call counted) {
        AtomicInteger calls = new AtomicInteger();
        member.process().faults(call -> {
            calls.addAndGet(call == counted ? 1 : 0);
            return false;
        });
        return calls;
    }

    private void read(RemoteKey key, Region into) {
        assertThat(transfer(Transfer.read(key, 0, into), LONG)).isNull();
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
        assertThat(borrower.count(Counter.RDMA_BYTES_READ)).isEqualTo(profile.equals(Profile.SIW) ? 0 : 6 << 20);
        boolean windows = profile.windows() && !profile.software();
        assertThat(kinds(server.node())).filteredOn("window"::equals).hasSize(windows ? 2 : 0);
        assertThat(kinds(server.node())).filteredOn("protection-domain"::equals).hasSize(windows ? 1 : 2);

        assertThat(outcome(first.closeAsync())).isNull();
        assertThat(kinds(server.node()).contains("lending")).isEqualTo(!profile.equals(Profile.RXE));
        assertThat(transfer(Transfer.read(first.key(), 0, local), LONG)).isInstanceOf(HawserException.Denied.class);
        assertThat(transfer(Transfer.write(second.key(), 0, local.slice(0, 100)), LONG))
                .isNull();
        assertThat(borrower.count(Counter.RDMA_BYTES_WRITTEN)).isEqualTo(200);

        assertThat(outcome(second.closeAsync())).isNull();
        assertThat(kinds(server.node()).contains("lending")).isEqualTo(!profile.software());
    }

    /** The revocation comes at every point of the read's way. */
    @ParameterizedTest
    @MethodSource("dev.hawser.testkit.sim.rdma.Profile#all")
    void aReadNeverShowsWhatWasWrittenAfterTheRevocation(Profile profile) throws Exception {
        open(profile);
        Region block = region(server, 8192, 0);
        Region into = region(client, 8192, 0);
        world.rate(Hazard.DELAY, 0.3);
        int overtaken = 0;
        for (long nanos = 500; nanos < 5_000_000; nanos += nanos / 8) {
            block.segment().fill((byte) 7);
            Exposure exposure = expose(block, Access.READ_WRITE);
            read(exposure.key(), into);
            CompletableFuture<Void> racing =
                    borrower.transferAsync(List.of(Transfer.read(exposure.key(), 0, into)), LONG);
            sim.runFor(Duration.ofNanos(nanos));
            assertThat(outcome(exposure.closeAsync())).isNull();
            block.segment().fill((byte) 9);
            boolean underWay = !racing.isDone();
            if (outcome(racing) == null) {
                overtaken += underWay ? 1 : 0;
                assertThat(into.segment()
                                .mismatch(MemorySegment.ofArray(new byte[8192]).fill((byte) 7)))
                        .isEqualTo(-1);
            }
        }
        assertThat(overtaken).isPositive();
        assertThat(borrower.count(Counter.RDMA_BYTES_READ) == 0).isEqualTo(profile.equals(Profile.SIW));
    }

    @Test
    void readOnlyMemoryIsLentByItsRangeAndWrittenFrom() throws Exception {
        open(Profile.MLX5);
        RemoteKey windowed = expose(region(server, 100, 6), Access.READ).key();
        Region into = region(client, 100, 0);
        read(windowed, into);

        read(
                expose(register(server, mappedFile(5000, 7).asReadOnly()), Access.READ)
                        .key(),
                into);

        assertThat(bytesOf(into)).containsOnly(7);
        read(windowed, into);
        assertThat(bytesOf(into)).containsOnly(6);
        assertThat(borrower.count(Counter.RDMA_BYTES_READ)).isEqualTo(300);
        Region target = region(server, 100, 0);
        Region source = register(client, mappedFile(100, 8).asReadOnly());
        assertThat(transfer(Transfer.write(expose(target, Access.WRITE).key(), 0, source), LONG))
                .isNull();
        assertThat(bytesOf(target)).containsOnly(8);
        assertThat(borrower.count(Counter.REMOTE_BYTES_COPIED)).isZero();
    }

    @ParameterizedTest
    @MethodSource("filesOnDevices")
    void aFileThatCannotBePinnedForWritingIsReadByTheDeviceAndWrittenByCopying(Profile profile, int size)
            throws Exception {
        open(profile);
        Region far = register(server, mappedFile(size, 7));
        RemoteKey key = expose(far, Access.READ_WRITE).key();
        Region near = register(client, mappedFile(size, 8)).slice(0, 100);
        Region plain = region(client, 100, 0);
        RemoteKey plainKey = expose(region(server, 100, 0), Access.READ_WRITE).key();
        Runnable round = () -> {
            read(key, plain);
            assertThat(transfer(Transfer.write(key, 100, plain), LONG)).isNull();
            assertThat(transfer(Transfer.write(plainKey, 0, near), LONG)).isNull();
            read(plainKey, near);
        };

        round.run();

        assertThat(bytesOf(plain)).containsOnly(7);
        assertThat(bytesOf(near)).containsOnly(8);
        assertThat(borrower.count(Counter.RDMA_BYTES_READ)).isEqualTo(100);
        assertThat(borrower.count(Counter.RDMA_BYTES_WRITTEN)).isEqualTo(100);
        assertThat(borrower.count(Counter.REMOTE_BYTES_COPIED)).isEqualTo(200);
        for (int i = 0; i < 2; i++) {
            sim.runFor(Duration.ofSeconds(2));
            round.run();
        }
        assertThat(client.host.device().refusedFilePins()).isOne();
        assertThat(server.host.device().refusedFilePins()).isOne();
    }

    static Stream<Arguments> filesOnDevices() {
        return Stream.of(Profile.MLX5, Profile.IRDMA, Profile.IRDMA_IWARP)
                .flatMap(profile -> Stream.of(Arguments.of(profile, 5000), Arguments.of(profile, 5 << 20)));
    }

    /** Only the first page of this memory exists, and the simulated device touches no other. */
    @Test
    @SuppressWarnings("restricted")
    void anExposureTooLongForAWindowIsLentByItsRange() throws Exception {
        open(Profile.MLX5, "pinned-limit=16G");
        MemorySegment huge = Arena.ofAuto().allocate(4096).fill((byte) 7).reinterpret(3L << 30);
        Region into = region(client, 100, 0);

        read(expose(register(server, huge), Access.READ).key(), into);

        assertThat(bytesOf(into)).containsOnly(7);
        assertThat(borrower.count(Counter.RDMA_BYTES_READ)).isEqualTo(100);
    }

    @ParameterizedTest
    @MethodSource("dev.hawser.testkit.sim.rdma.Profile#all")
    void ofRegionsTooLargeToPinOnlyTheRangesInUseAre(Profile profile) throws Exception {
        open(profile, "pinned-limit=4M");
        Region far = region(server, 5 << 20, 7).slice(4 << 20, 1000);
        Region near = region(client, 5 << 20, 8).slice(3 << 20, 1000);
        RemoteKey key = expose(far, Access.READ_WRITE).key();

        assertThat(transfer(Transfer.write(key, 0, near.slice(0, 500)), LONG)).isNull();
        long pinned = client.process().pinned().used();
        read(key, near);

        assertThat(bytesOf(near.slice(0, 500))).containsOnly(8);
        assertThat(bytesOf(near.slice(500, 500))).containsOnly(7);
        assertThat(borrower.count(Counter.RDMA_BYTES_WRITTEN)).isEqualTo(500);
        assertThat(borrower.count(Counter.RDMA_BYTES_READ)).isEqualTo(profile.equals(Profile.SIW) ? 0 : 1000);
        assertThat(client.process().pinned().used()).isEqualTo(pinned);
    }

    @Test
    void oneWindowServesManyKeysInTurnButNeverRepeatsOne() throws Exception {
        open(Profile.MLX5);
        Region block = region(server, 100, 7);
        Region into = region(client, 100, 0);
        AtomicInteger allocations = count(server, Call.ALLOCATE_WINDOW);
        for (int i = 0; i < 300; i++) {
            Exposure exposure = expose(block, Access.READ);
            read(exposure.key(), into);
            assertThat(outcome(exposure.closeAsync())).isNull();
        }
        assertThat(allocations).hasValue(2);
        assertThat(borrower.count(Counter.RDMA_BYTES_READ)).isEqualTo(300 * 100);
        assertThat(borrower.count(Counter.REMOTE_REPEATS)).isZero();
    }

    @Test
    void moreKeysThanTheSendQueueHoldsAreInvalidatedWithoutThePeerAndFewWindowsAreKept() throws Exception {
        open(Profile.MLX5);
        Region block = region(server, 100, 7);
        Region into = region(client, 100, 0);
        for (int i = 0; i < 200; i++) {
            read(expose(block, Access.READ).key(), into);
        }
        client.freeze();

        assertThat(timeUntil(block.closeAsync()::isDone)).isLessThan(Duration.ofMillis(10));

        assertThat(kinds(server.node()))
                .contains("lending")
                .filteredOn("window"::equals)
                .hasSize(64);
        client.process().thaw();
    }

    @ParameterizedTest
    @ValueSource(ints = {4096, 65_536})
    void theLedgerCountsWhatTheKernelDoes(int pageSize) throws Exception {
        Host near = sim.host("client", Profile.MLX5);
        Host far = sim.host("server", Profile.MLX5);
        near.machine().pageSize(pageSize);
        far.machine().pageSize(pageSize);
        startPair(near, far, Script.IDLE);
        End end = connect(Script.IDLE);
        borrower = end.connection;
        lender = end.peer().connection;
        MemorySegment acrossTwoPages =
                Arena.ofAuto().allocate(2L * pageSize, pageSize).asSlice(pageSize - 50, 100);

        read(expose(region(server, 100, 7), Access.READ).key(), register(client, acrossTwoPages));

        for (Member member : List.of(client, server)) {
            assertThat(member.node().resources().stream()
                            .flatMap(root -> root.flatten().stream())
                            .mapToLong(Resource::pinnedBytes)
                            .sum())
                    .isEqualTo(member.process().pinned().used());
        }
    }

    @Test
    void aShortSendFromTwoPlacesIsNotInline() throws Exception {
        client = cluster.start(sim.host("client", Profile.IRDMA));
        server = cluster.start(sim.host("server", Profile.IRDMA));
        List<byte[]> received = new ArrayList<>();
        server.node()
                .listen(":" + Member.PORT)
                .onAccept(connection -> connection.onMessage(message -> received.add(message.toByteArray())));
        CompletableFuture<Connection> dialled = client.node().connectAsync(server.address());
        assertThat(outcome(dialled)).isNull();
        borrower = dialled.resultNow();

        assertThat(outcome(borrower.sendInPlace(region(client, 10, 7)))).isNull();

        assertThat(received)
                .singleElement()
                .satisfies(bytes -> assertThat(bytes).hasSize(10).containsOnly(7));
        assertThat(borrower.count(Counter.TCP_BYTES_SENT)).isZero();
        server.kill();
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
        assertThat(borrower.count(Counter.REMOTE_BYTES_COPIED) > 0).isEqualTo(profile.equals(Profile.SIW));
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

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void withoutMemoryForItsDataATransferFailsWithLimitAndTheNextOneWorks(boolean write) throws Exception {
        open(Profile.MLX5, "transport=tcp");
        Region far = region(server, 60_000, 7);
        Region near = region(client, 60_000, 8);
        Transfer transfer = new Transfer(write, expose(far, Access.READ_WRITE).key(), 0, near);
        assertThat(transfer(new Transfer(write, transfer.key(), 0, near.slice(0, 1)), LONG))
                .isNull();
        Member sender = write ? client : server;

        sender.process().faults(FaultPlan.always(Call.ALLOCATE));
        assertThat(transfer(transfer, LONG)).isInstanceOf(HawserException.Limit.class);
        sender.process().faults(FaultPlan.NONE);

        assertThat(transfer(transfer, LONG)).isNull();
        assertThat(near.segment().mismatch(far.segment())).isEqualTo(-1);
    }

    @Test
    void aLenderWithNoBufferAtAllAnswersInOrderOnceItHasOne() throws Exception {
        open(Profile.MLX5);
        RemoteKey key = expose(region(server, 100, 7), Access.READ).key();
        Lease lease = server.node().grant(LONG);
        lease.tieTo(lender);
        Region into = region(client, 100, 0);

        server.process().faults(FaultPlan.always(Call.ALLOCATE));
        List<SendBuffer> hoard = new ArrayList<>();
        assertThatThrownBy(() -> {
                    while (hoard.size() < 1000) {
                        hoard.add(lender.acquire(100));
                    }
                })
                .isInstanceOf(HawserException.Limit.class);
        CompletableFuture<Void> read = borrower.transferAsync(List.of(Transfer.read(key, 0, into)), LONG);
        CompletableFuture<Duration> live = borrower.keepAliveAsync(lease.id(), LONG);
        CompletableFuture<Duration> unknown = borrower.keepAliveAsync(1, LONG);
        sim.runFor(Duration.ofMillis(100));
        assertThat(live).isNotDone();
        hoard.forEach(SendBuffer::close);
        server.process().faults(FaultPlan.NONE);

        assertThat(outcome(live)).isNull();
        assertThat(outcome(unknown)).isInstanceOf(HawserException.Denied.class);
        assertThat(outcome(read)).isNull();
        assertThat(bytesOf(into)).containsOnly(7);
    }

    @ParameterizedTest
    @MethodSource("refusals")
    void whileADeviceIsShortOfMemoryTransfersAreCopiedAndAfterwardsTheyAreNot(
            Profile profile, Call call, boolean atLender) throws Exception {
        open(profile);
        RemoteKey key = expose(region(server, 100, 7), Access.READ).key();
        Region into = region(client, 100, 0);
        Member starved = atLender ? server : client;

        starved.process().faults(FaultPlan.always(call));
        read(key, into);
        starved.process().faults(FaultPlan.NONE);
        sim.runFor(Duration.ofSeconds(5));
        read(key, into);

        assertThat(borrower.count(Counter.REMOTE_BYTES_COPIED)).isEqualTo(100);
        assertThat(borrower.count(Counter.RDMA_BYTES_READ)).isEqualTo(100);
    }

    static Stream<Arguments> refusals() {
        return Stream.of(
                Arguments.of(Profile.MLX5, Call.REGISTER, true),
                Arguments.of(Profile.MLX5, Call.REGISTER, false),
                Arguments.of(Profile.MLX5, Call.ALLOCATE_WINDOW, true),
                Arguments.of(Profile.MLX5, Call.CREATE_QUEUE_PAIR, true),
                Arguments.of(Profile.IRDMA, Call.REGISTER, true),
                Arguments.of(Profile.IRDMA, Call.ALLOCATE_DOMAIN, true),
                Arguments.of(Profile.IRDMA_IWARP, Call.REGISTER, false));
    }

    @Test
    void withoutMemoryOrAThreadARegionIsRefusedWithLimit() throws Exception {
        open(Profile.MLX5);
        MemorySegment memory = Arena.ofAuto().allocate(100);

        client.process().faults(call -> call == Call.ALLOCATE || call == Call.HOLD);
        assertThatThrownBy(() -> region(client, 100, 0)).isInstanceOf(HawserException.Limit.class);
        assertThatThrownBy(() -> register(client, memory)).isInstanceOf(HawserException.Limit.class);
        client.process().faults(FaultPlan.NONE);

        assertThat(register(client, memory).size()).isEqualTo(100);
    }

    @Test
    void memoryThatCannotBePinnedIsCopiedInstead() throws Exception {
        open(Profile.MLX5, "pinned-limit=2M");
        Region small = region(client, 1000, 0);

        RemoteKey smallKey = expose(region(server, 1000, 7), Access.READ).key();
        RemoteKey largeKey = expose(region(server, 3 << 20, 8), Access.READ).key();

        assertThat(transfer(Transfer.read(largeKey, 0, small), LONG)).isNull();

        assertThat(bytesOf(small)).containsOnly(8);
        assertThat(borrower.count(Counter.REMOTE_BYTES_COPIED)).isEqualTo(1000);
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
