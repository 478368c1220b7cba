package dev.hawser.tests.connection;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Access;
import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.Lease;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Region;
import dev.hawser.RemoteKey;
import dev.hawser.TransportMode;
import dev.hawser.tests.support.Baseline;
import dev.hawser.tests.support.Guest;
import dev.hawser.tests.support.Jobs;
import dev.hawser.tests.support.Medium;
import dev.hawser.tests.support.Rig;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag(Rig.RDMA)
class RdmaRemoteMemoryTest extends RemoteMemorySuite {
    @Override
    Medium medium() {
        return Medium.RDMA;
    }

    /**
     * The owner's device is passed off as hardware. Soft-iWARP then serves READs itself, as iWARP cards do, and Soft-RoCE
     * lends through windows, which are invalidated and bound again.
     */
    @Test
    void theWaysOfHardwareWorkOnTheRealDriver() throws Exception {
        Meddler meddler = new Meddler();
        meddler.asHardware = true;
        List<String> calls = new CopyOnWriteArrayList<>();
        meddler.hook = (method, _) -> calls.add(method);
        try (Node serverNode = meddler.open(medium().options().build());
                Node clientNode = Node.open(medium().options().build())) {
            Listener listener = serverNode.listen(medium().host() + ":0");
            Connection client = clientNode.connect(Pair.address(listener));
            Connection server = listener.accept(PATIENCE);
            Region copy = clientNode.allocate(100_000);
            for (int round = 0; round < 3; round++) {
                Region block = filled(serverNode, 100_000, round);
                Region lent =
                        round < 2 ? block : serverNode.register(block.segment().asReadOnly());
                Lease lease = serverNode.grant(LONG);
                RemoteKey key = lease.expose(server, lent, Access.READ).key();
                client.read(key, 0, copy, PATIENCE);
                assertSame(copy, block);
                lease.revoke();
                // A READ with the old key would cost the queue pair. The notice is ahead of the second message.
                for (int i = 0; i < 2; i++) {
                    server.send(new byte[1]);
                    assertThat(Pair.next(client)).hasSize(1);
                }
                assertDenied(() -> client.read(key, 0, copy, PATIENCE), "revoked");
                lent.close();
            }
            assertThat(client.count(Counter.RDMA_BYTES_READ)).isEqualTo(300_000);
            assertThat(client.count(Counter.REMOTE_BYTES_COPIED)).isZero();
            if (Rig.driver().equals("rxe")) {
                assertThat(calls.stream().filter(call -> call.matches("allocateWindow|stageBind|stageInvalidate")))
                        .containsExactly(
                                "allocateWindow", "stageBind", "stageInvalidate", "stageBind", "stageInvalidate");
            }
        }
    }

    @Test
    void transfersGoOnWhileTheOwnersLoopIsBlockedAndSendNoFrame() throws Exception {
        try (Pair pair = new Pair(
                medium(), medium().options().set(Option.PEER_TIMEOUT, LONG).build())) {
            // Large enough to be pinned away from the loop.
            Region block = pair.serverNode.allocate(5 << 20);
            RemoteKey key = lend(pair, pair.serverNode.grant(LONG), block, Access.READ_WRITE);
            Region source = filled(pair.clientNode, 10_000, 1);
            Region copy = pair.clientNode.allocate(10_000);
            pair.client.read(key, 0, copy, PATIENCE);
            boolean readsByDevice = !Rig.driver().equals("siw");
            CountDownLatch blocked = new CountDownLatch(1);
            CountDownLatch free = new CountDownLatch(1);
            pair.server.onWritable(() -> {
                blocked.countDown();
                free.await();
            });
            try {
                blocked.await();
                long frames = pair.client.count(Counter.FRAMES_SENT);
                pair.client.write(key, 5_000_000, source, PATIENCE);
                if (readsByDevice) {
                    pair.client.read(key, 5_000_000, copy, PATIENCE);
                }
                assertThat(pair.client.count(Counter.FRAMES_SENT)).isEqualTo(frames);
            } finally {
                free.countDown();
            }
            assertSame(readsByDevice ? copy : block.slice(5_000_000, 10_000), source);
            assertMoved(pair.client, readsByDevice ? 20_000 : 10_000, 10_000);
        }
    }

    /** The client's requests are changed on their way to its device, as those of a hostile peer could be. */
    @Test
    void theDeviceItselfRefusesWhatWasNotLentToThatPeerAndTheQueuePairIsReplaced() throws Exception {
        Meddler meddler = new Meddler();
        Options options =
                medium().options().set(Option.TRANSPORT, TransportMode.RDMA).build();
        // Soft-iWARP gives out keys for reading only if it is passed off as hardware.
        Meddler owner = new Meddler();
        owner.asHardware = Rig.driver().equals("siw");
        try (Node serverNode = owner.open(options);
                Node clientNode = meddler.open(options)) {
            Listener listener = serverNode.listen(medium().host() + ":0");
            Connection client = clientNode.connect(Pair.address(listener));
            Connection server = listener.accept(PATIENCE);
            Connection neighbour = clientNode.connect(Pair.address(listener));
            Region block = serverNode.allocate(4 * 64);
            Lease lease = serverNode.grant(LONG);
            RemoteKey own =
                    lease.expose(server, block.slice(0, 64), Access.WRITE).key();
            RemoteKey readOnly =
                    lease.expose(server, block.slice(128, 64), Access.READ).key();
            RemoteKey neighbours = lease.expose(listener.accept(PATIENCE), block.slice(192, 64), Access.READ_WRITE)
                    .key();
            Region source = filled(clientNode, 64, 1);
            Region scratch = clientNode.allocate(64);

            List<Callable<UnaryOperator<Object[]>>> attacks = List.of(
                    () -> used -> new Object[] {(long) used[0] + 64, used[1]},
                    () -> stolen(meddler, () -> client.read(readOnly, 0, scratch, PATIENCE)),
                    () -> stolen(meddler, () -> neighbour.read(neighbours, 0, scratch, PATIENCE)));
            for (Callable<UnaryOperator<Object[]>> attack : attacks) {
                client.write(own, 0, source, PATIENCE);
                UnaryOperator<Object[]> change = attack.call();
                long repeats = client.count(Counter.REMOTE_REPEATS);
                meddler.hook = (method, arguments) -> {
                    if (method.equals("stageWrite")) {
                        System.arraycopy(change.apply(Arrays.copyOfRange(arguments, 2, 4)), 0, arguments, 2, 2);
                        meddler.hook = (_, _) -> {};
                    }
                };
                client.write(own, 0, source, PATIENCE);
                assertThat(client.count(Counter.REMOTE_REPEATS)).isEqualTo(repeats + 1);
                assertThat(bytesOf(block.slice(64, 192))).containsOnly(0);
                Pair.exchange(client, server);
            }
            assertThat(client.count(Counter.RDMA_BYTES_READ)).isEqualTo(64);
            assertThat(client.count(Counter.RDMA_BYTES_WRITTEN)).isEqualTo(6 * 64);
            assertThat(client.count(Counter.REMOTE_BYTES_COPIED)).isZero();
            medium().assertCarried(client);
        }
    }

    @Test
    void whatIsSentInPlaceGoesToTheDeviceFromTheCallersOwnMemory() throws Exception {
        Meddler meddler = new Meddler();
        try (Node serverNode = Node.open(medium().options().build());
                Node clientNode = meddler.open(medium().options().build())) {
            Listener listener = serverNode.listen(medium().host() + ":0");
            Connection client = clientNode.connect(Pair.address(listener));
            Region region = filled(clientNode, 300_000, 1);
            AtomicLong gathered = new AtomicLong();
            meddler.hook = (method, arguments) -> {
                long offset = method.equals("stageEntry")
                        ? (long) arguments[0] - region.segment().address()
                        : -1;
                gathered.addAndGet(offset >= 0 && offset < region.size() ? (int) arguments[1] : 0);
            };
            Jobs.await(client.sendInPlace(region.slice(0, 200), region.slice(200, 299_800)));
            assertThat(Arrays.mismatch(Pair.next(listener.accept(PATIENCE)), bytesOf(region)))
                    .isEqualTo(-1);
            assertThat(gathered).hasValue(region.size());
            medium().assertCarried(client);
        }
    }

    @Test
    @Tag(Rig.GUEST)
    void aKeyStaysGoodThroughAFailoverAndBack() throws Exception {
        Baseline baseline = new Baseline(medium());
        try (Node serverNode = Node.open(medium().options().build());
                Node clientNode = Node.open(medium().options().build())) {
            Listener listener = serverNode.listen(medium().host() + ":0");
            Connection client = clientNode.connect(Pair.address(listener));
            Region target = serverNode.allocate(20_000);
            RemoteKey key = serverNode
                    .grant(LONG)
                    .expose(listener.accept(PATIENCE), target, Access.WRITE)
                    .key();
            Region source = filled(clientNode, 20_000, 1);
            Writer writer = new Writer(client, key, source);
            writer.awaitProgress();
            assertThat(client.count(Counter.RDMA_BYTES_WRITTEN)).isPositive();
            try (Guest.Fault _ = Guest.deviceRemoved()) {
                Rig.await("failover", () -> !client.transport().rdma());
                writer.awaitProgress();
                assertThat(client.count(Counter.REMOTE_BYTES_COPIED)).isPositive();
            }
            long before = client.count(Counter.RDMA_BYTES_WRITTEN);
            Rig.await("one-sided writes", () -> client.count(Counter.RDMA_BYTES_WRITTEN) > before);
            assertThat(writer.stop()).isEmpty();
            assertSame(target, source);
        }
        baseline.assertRestored();
    }

    /** Returns a change that uses the address and key with which the device made some read. */
    private static UnaryOperator<Object[]> stolen(Meddler meddler, Jobs.Job read) throws Exception {
        AtomicReference<Object[]> seen = new AtomicReference<>();
        meddler.hook = (method, arguments) -> {
            if (method.equals("stageRead")) {
                seen.set(Arrays.copyOfRange(arguments, 2, 4));
            }
        };
        read.run();
        return _ -> seen.get();
    }
}
