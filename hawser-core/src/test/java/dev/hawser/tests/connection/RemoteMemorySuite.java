package dev.hawser.tests.connection;

import static java.nio.file.StandardOpenOption.CREATE;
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
import dev.hawser.Message;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Region;
import dev.hawser.RemoteKey;
import dev.hawser.Transfer;
import dev.hawser.internal.node.ExternalOptions;
import dev.hawser.tests.support.Baseline;
import dev.hawser.tests.support.Jobs;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Noise;
import dev.hawser.tests.support.Rig;
import dev.hawser.tests.support.Sneaky;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Regions, exposures and transfers, which behave the same on every transport. */
abstract class RemoteMemorySuite {
    static final Duration PATIENCE = Pair.PATIENCE;
    static final Duration LONG = Duration.ofHours(1);

    abstract Medium medium();

    static Region filled(Node node, int size, long seed) throws HawserException {
        Region region = node.allocate(size);
        region.segment().copyFrom(MemorySegment.ofArray(Noise.bytes(size, seed)));
        return region;
    }

    static byte[] bytesOf(Region region) {
        return region.segment().toArray(ValueLayout.JAVA_BYTE);
    }

    static void assertSame(Region actual, Region expected) {
        assertThat(actual.segment().mismatch(expected.segment()))
                .as("the first byte that differs")
                .isEqualTo(-1);
    }

    /** Exposes the server's region, and sends the key to the client. */
    static RemoteKey lend(Pair pair, Lease lease, Region region, Access access) throws Exception {
        pair.server.send(lease.expose(pair.server, region, access).key().toBytes());
        try (Message message = pair.client.receive(PATIENCE)) {
            return RemoteKey.from(message.segment(), 0);
        }
    }

    /** Asserts that the device moved all of these bytes on RDMA, except Soft-iWARP's reads, and none on TCP. */
    void assertMoved(Connection connection, long read, long written) {
        boolean rdma = medium() == Medium.RDMA;
        long oneSidedRead = rdma && !Rig.driver().equals("siw") ? read : 0;
        long oneSidedWritten = rdma ? written : 0;
        assertThat(connection.count(Counter.RDMA_BYTES_READ)).isEqualTo(oneSidedRead);
        assertThat(connection.count(Counter.RDMA_BYTES_WRITTEN)).isEqualTo(oneSidedWritten);
        assertThat(connection.count(Counter.REMOTE_BYTES_COPIED))
                .isEqualTo(read + written - oneSidedRead - oneSidedWritten);
    }

    @Test
    void readsAndWritesGoToTheirOffsetsSinglyInBatchesAndInBothDirections() throws Exception {
        Baseline baseline = new Baseline(medium());
        int size = 1_200_001;
        try (Pair pair = new Pair(medium())) {
            Region block = filled(pair.serverNode, size + 200, 1);
            Region lent = block.slice(100, size);
            RemoteKey key = lend(pair, pair.serverNode.grant(LONG), lent, Access.READ_WRITE);
            Region copy = pair.clientNode.allocate(size);
            pair.client.read(key, 0, copy, PATIENCE);
            assertSame(copy, lent);

            Region fresh = filled(pair.clientNode, 100_000, 2);
            List<Transfer> batch = IntStream.range(0, 100)
                    .mapToObj(i -> Transfer.write(key, size - 1000L * (i + 1), fresh.slice(1000L * (99 - i), 1000)))
                    .toList();
            pair.client.transfer(batch, new byte[] {7}, PATIENCE);
            assertThat(Pair.next(pair.server)).containsExactly(7);
            byte[] expected = Noise.bytes(size + 200, 1);
            System.arraycopy(bytesOf(fresh), 0, expected, 100 + size - 100_000, 100_000);
            assertThat(Arrays.mismatch(bytesOf(block), expected)).isEqualTo(-1);
            assertMoved(pair.client, size, 100_000);
            assertThat(pair.client.count(Counter.MESSAGES_SENT))
                    .as("only the notice")
                    .isOne();

            RemoteKey back = pair.clientNode
                    .grant(LONG)
                    .expose(pair.client, fresh, Access.READ)
                    .key();
            pair.server.read(back, 5, block.slice(0, 1), PATIENCE);
            assertSame(block.slice(0, 1), fresh.slice(5, 1));
            assertMoved(pair.server, 1, 0);
        }
        baseline.assertRestored();
    }

    @Test
    void anAccessThatIsLateOutOfRangeForbiddenOrAStrangersIsDeniedAndHarmsNothing() throws Exception {
        try (Pair pair = new Pair(medium())) {
            Region block = filled(pair.serverNode, 8192, 1);
            Lease lease = pair.serverNode.grant(LONG);
            RemoteKey key = lend(pair, lease, block.slice(0, 4096), Access.READ);
            Region local = pair.clientNode.allocate(16);
            RemoteKey forged = new RemoteKey(key.id(), 8192, Access.READ_WRITE);
            for (RemoteKey used : List.of(key, forged)) {
                assertDenied(() -> pair.client.read(used, 4081, local, PATIENCE), "outside the key's range");
                assertDenied(() -> pair.client.read(used, -1, local, PATIENCE), "outside the key's range");
                assertDenied(() -> pair.client.write(used, 0, local, PATIENCE), "does not allow");
            }
            pair.client.read(key, 4080, local, PATIENCE);
            assertSame(local, block.slice(4080, 16));
            try (Connection stranger = pair.clientNode.connect(Pair.address(pair.listener))) {
                assertDenied(() -> stranger.read(key, 0, local, PATIENCE), "not for this connection");
            }
            lease.revoke();
            assertDenied(() -> pair.client.read(key, 0, local, PATIENCE), "revoked");
            assertThat(bytesOf(block)).isEqualTo(Noise.bytes(8192, 1));
            assertMoved(pair.client, 16, 0);
            Pair.exchange(pair.client, pair.server);
        }
    }

    /** Each round ends an access in another way, under a peer that always has writes on their way. */
    @Test
    void aPeerThatWritesThroughoutCannotTouchMemoryThatWasTakenBack() throws Exception {
        int size = 64 * 1024;
        try (Pair pair = new Pair(medium())) {
            Region target = pair.serverNode.allocate(size);
            Region other = pair.serverNode.allocate(size);
            Region source = filled(pair.clientNode, size, 1);
            RemoteKey otherKey = lend(pair, pair.serverNode.grant(LONG), other, Access.WRITE);
            try (Traffic traffic = new Traffic(pair.client, pair.server)) {
                for (int round = 0; round < 3; round++) {
                    Lease lease = pair.serverNode.grant(LONG);
                    Exposure exposure = lease.expose(pair.server, target, Access.WRITE);
                    Writer writer = new Writer(pair.client, exposure.key(), source);
                    Writer bystander = new Writer(pair.client, otherKey, source);
                    writer.awaitProgress();
                    switch (round) {
                        case 0 -> lease.revoke();
                        case 1 -> exposure.close();
                        default -> {
                            Lease brief = pair.serverNode.grant(Duration.ofSeconds(1));
                            moveUnlessExpired(lease, exposure, brief);
                            assertThat(Jobs.await(brief.ended())).isEqualTo(Lease.End.EXPIRED);
                        }
                    }
                    target.segment().fill((byte) 0);
                    assertThat(writer.failures()).isNotEmpty().allMatch(HawserException.Denied.class::isInstance);
                    bystander.awaitProgress();
                    assertThat(bystander.stop()).isEmpty();
                    assertThat(Arrays.mismatch(bytesOf(target), new byte[size]))
                            .as("round %d", round)
                            .isEqualTo(-1);
                }
                traffic.awaitProgress();
            }
            assertSame(other, source);
            assertThat(pair.client.count(Counter.RDMA_BYTES_WRITTEN) > 0).isEqualTo(medium() == Medium.RDMA);
            assertThat(pair.client.count(Counter.FAILOVERS)).isZero();
        }
    }

    @Test
    void aPeerThatReadsThroughoutNeverSeesWhatWasWrittenAfterTheRevocation() throws Exception {
        int size = 1 << 20;
        try (Pair pair = new Pair(medium())) {
            Region block = pair.serverNode.allocate(size);
            List<Region> copies = new ArrayList<>();
            for (int i = 0; i < 4; i++) {
                copies.add(pair.clientNode.allocate(size));
            }
            MemorySegment before = MemorySegment.ofArray(new byte[size]).fill((byte) 7);
            for (int round = 0; round < 3; round++) {
                block.segment().copyFrom(before);
                copies.forEach(copy -> copy.segment().copyFrom(before));
                Lease lease = pair.serverNode.grant(LONG);
                RemoteKey key = lend(pair, lease, block, Access.READ);
                List<CompletableFuture<Void>> reads = copies.stream()
                        .map(copy -> pair.client.transferAsync(List.of(Transfer.read(key, 0, copy)), PATIENCE))
                        .toList();
                Jobs.await(CompletableFuture.anyOf(reads.toArray(CompletableFuture[]::new)));

                lease.revoke();
                block.segment().fill((byte) 9);

                for (CompletableFuture<Void> read : reads) {
                    Throwable failure = Jobs.await(read.handle((_, error) -> error));
                    assertThat(failure == null || failure instanceof HawserException.Denied)
                            .as("%s", failure)
                            .isTrue();
                }
                assertThat(copies)
                        .allSatisfy(copy ->
                                assertThat(copy.segment().mismatch(before)).isEqualTo(-1));
            }
            assertThat(pair.client.count(Counter.RDMA_BYTES_READ) > 0)
                    .isEqualTo(medium() == Medium.RDMA && !Rig.driver().equals("siw"));
        }
    }

    @Test
    void aMappedFileThatWasTruncatedFailsTheTransfersThatTouchItAndNoOther(@TempDir Path folder) throws Exception {
        try (Pair pair = new Pair(medium());
                FileChannel file = FileChannel.open(folder.resolve("mapped"), CREATE, READ, WRITE)) {
            TruncatedFile truncated = new TruncatedFile(pair, file, 200_000);
            file.truncate(0);

            truncated.assertEachTransferFails();
        }
    }

    @Test
    void whateverATransfersHandlerThrowsEndsOnlyItsConnection() throws Exception {
        try (Pair pair = new Pair(medium())) {
            Region block = pair.serverNode.allocate(100);
            Region local = pair.clientNode.allocate(100);
            for (Throwable thrown :
                    List.of(new IOException("checked"), new Throwable("bare"), new Sneaky.Unprintable())) {
                Connection doomed = pair.clientNode.connect(Pair.address(pair.listener));
                RemoteKey key = pair.serverNode
                        .grant(LONG)
                        .expose(pair.listener.accept(PATIENCE), block, Access.WRITE)
                        .key();

                doomed.startTransfer(List.of(Transfer.write(key, 0, local)), PATIENCE, _ -> Sneaky.raise(thrown));

                Throwable end = Jobs.await(doomed.closed().handle((_, error) -> error));
                assertThat(end).isInstanceOf(HawserException.Closed.class).hasMessageContaining("a handler threw");
                Pair.exchange(pair.client, pair.server);
            }
            local.close();
        }
    }

    @Test
    void anArenaCannotCloseUnderARegionAndItsPartsAreSentInPlaceAndInOrder() throws Exception {
        Baseline baseline = new Baseline(medium());
        try (Pair pair = new Pair(medium())) {
            Arena arena = Arena.ofShared();
            byte[] bytes = Noise.bytes(300_000, 1);
            Region region = pair.clientNode.register(
                    arena.allocateFrom(ValueLayout.JAVA_BYTE, bytes).asReadOnly());
            if (ExternalOptions.under(Options.defaults()).get(Option.NATIVE)) {
                assertThatThrownBy(arena::close).isInstanceOf(IllegalStateException.class);
            }

            pair.client.send(new byte[] {1});
            CompletableFuture<Void> sent =
                    pair.client.sendInPlace(region.slice(0, 3), region.slice(3, 0), region.slice(3, 299_997));
            CompletableFuture<Void> empty = pair.client.sendInPlace();
            pair.client.send(new byte[] {2});
            assertThat(Pair.next(pair.server)).containsExactly(1);
            assertThat(Arrays.mismatch(Pair.next(pair.server), bytes)).isEqualTo(-1);
            assertThat(Pair.next(pair.server)).isEmpty();
            assertThat(Pair.next(pair.server)).containsExactly(2);
            Jobs.await(CompletableFuture.allOf(sent, empty));

            Lease lease = pair.clientNode.grant(LONG);
            assertThatThrownBy(() -> lease.expose(pair.client, region, Access.WRITE))
                    .hasMessageContaining("read-only");
            RemoteKey key = lease.expose(pair.client, region, Access.READ).key();
            Region into = pair.serverNode.allocate(100);
            pair.server.read(key, 7, into, PATIENCE);
            assertSame(into, region.slice(7, 100));
            assertMoved(pair.server, 100, 0);

            region.close();
            arena.close();
            assertThat(lease.items()).isEmpty();
            assertDenied(() -> pair.server.read(key, 7, into, PATIENCE), "revoked");
            assertThatThrownBy(() -> pair.client.sendInPlace(region)).isInstanceOf(HawserException.Closed.class);
        }
        baseline.assertRestored();
    }

    static void assertDenied(org.assertj.core.api.ThrowableAssert.ThrowingCallable access, String why) {
        assertThatThrownBy(access).isInstanceOf(HawserException.Denied.class).hasMessageContaining(why);
    }

    /** A machine that stalls for the whole of the brief lease ends the access by closing it instead. */
    private static void moveUnlessExpired(Lease from, Exposure exposure, Lease to) {
        try {
            from.move(exposure, to);
        } catch (HawserException _) {
            exposure.close();
        }
    }
}
