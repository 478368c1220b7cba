package dev.hawser.tests.contract;

import static dev.hawser.internal.fabric.AccessFlags.LOCAL_WRITE;
import static dev.hawser.internal.fabric.AccessFlags.REMOTE_READ;
import static dev.hawser.internal.fabric.AccessFlags.REMOTE_WRITE;
import static dev.hawser.internal.fabric.QueuePairHandle.SIGNALLED;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.DeviceEvent;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.MemoryRegion;
import dev.hawser.internal.fabric.OneSided;
import dev.hawser.internal.fabric.WorkStatus;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * READs and WRITEs on a pair that works one way. The sender allows nothing. The receiver sends nothing, and posts a
 * receive only to see it flushed, so a READ or a WRITE is always the first message.
 */
public abstract class OneSidedContract extends CmEndsContract {
    private static final OneSided ASKING = new OneSided(0, 0, 16);
    private static final OneSided SERVING = new OneSided(REMOTE_READ | REMOTE_WRITE, 16, 0);
    private static final int EVERYTHING = LOCAL_WRITE | REMOTE_READ | REMOTE_WRITE;

    /** All of the sender's memory, which iWARP's READs can fill too. */
    private MemoryRegion local;

    protected abstract boolean throughCm();

    @BeforeEach
    final void connectOneWay() throws FabricException {
        fill(receiver.memory, 2);
        local = own(sender.domain.register(sender.memory, LOCAL_WRITE | REMOTE_WRITE));
        if (throughCm()) {
            dialling = ASKING;
            accepting = SERVING;
            listenThroughCm();
            complete(
                    dial(listener.localAddress().getPort()),
                    next(far, CmEvent.Kind.CONNECT_REQUEST).id());
        } else {
            receiver.connect(sender, SERVING);
            sender.connect(receiver, ASKING);
        }
    }

    @Test
    void moreReadsThanTheDepthCompleteInOrderAndTheReceiverSeesNone() throws FabricException {
        MemoryRegion remote = expose(REMOTE_READ);
        int reads = 24;
        for (int i = 0; i < reads; i++) {
            sender.pair.stageRead(i, SIGNALLED, remote.address() + 7 + 2500L * i, remote.remoteKey());
            sender.pair.stageEntry(local.address() + 2500L * i, 2500, local.localKey());
        }
        sender.pair.postSends();

        assertThat(sender.completions(reads))
                .allMatch(completion -> completion.status() == WorkStatus.SUCCESS)
                .extracting(End.Completion::workId)
                .isSorted();
        assertThat(bytes(sender.memory, 0, 2500L * reads)).isEqualTo(bytes(receiver.memory, 7, 2500L * reads));
        assertThat(receiver.queue.poll()).isZero();
    }

    /** Two rounds fill every slot of the send queue, so that the second's READs lie where WRITEs have been. */
    @Test
    void anEmptyReadNeedsNoKeyAndCompletesOnceTheWritesBeforeItArePlaced() throws FabricException {
        MemoryRegion remote = expose(EVERYTHING);
        byte[] beyond = bytes(receiver.memory, 200L * End.DEPTH, 100);
        for (int writes : new int[] {End.DEPTH - 1, 3}) {
            fill(sender.memory, writes);
            for (int i = 0; i < writes; i++) {
                sender.pair.stageWrite(i, 0, remote.address() + 200L * i, remote.remoteKey());
                sender.pair.stageEntry(local.address() + 200L * i, 150, local.localKey());
                sender.pair.stageEntry(local.address() + 200L * i + 150, 50, local.localKey());
            }
            sender.pair.stageRead(-1, SIGNALLED, 0, 0);
            sender.pair.postSends();

            assertThat(sender.completion())
                    .returns(-1L, End.Completion::workId)
                    .returns(WorkStatus.SUCCESS, End.Completion::status);
            assertThat(bytes(receiver.memory, 0, 200L * writes)).isEqualTo(bytes(sender.memory, 0, 200L * writes));
        }
        assertThat(bytes(receiver.memory, 200L * End.DEPTH, 100)).isEqualTo(beyond);
    }

    @Test
    void heldReadOnlyMemoryCanBeRegisteredAwayFromTheLoopAndRead() throws FabricException {
        Arena arena = Arena.ofShared();
        own(arena::close);
        MemorySegment lent = arena.allocate(5000);
        fill(lent, 3);
        own(server.hold(lent));
        MemoryRegion[] remote = {null};
        offloaded(() -> remote[0] = receiver.domain.register(lent.asReadOnly(), REMOTE_READ));
        own(remote[0]);

        assertThat(read(remote[0].address(), remote[0].remoteKey(), 5000)).isEqualTo(WorkStatus.SUCCESS);
        assertThat(bytes(sender.memory, 0, 5000)).isEqualTo(bytes(lent, 0, 5000));
        bed.expectMisuse();
        assertFails(() -> receiver.domain.register(lent.asReadOnly(), LOCAL_WRITE), Errno.EFAULT);
    }

    @Test
    void aReadPastTheEndIsRefused() throws FabricException {
        MemoryRegion remote = expose(REMOTE_READ);

        assertReadRefused(remote.address() + End.BYTES - 99, remote.remoteKey());
    }

    @Test
    void aWriteToARegionThatOnlyAllowsReadsIsRefused() throws FabricException {
        MemoryRegion remote = expose(LOCAL_WRITE | REMOTE_READ);
        byte[] before = bytes(receiver.memory, 0, 100);
        receiver.receive(7, 100, 100);

        sender.pair.stageWrite(1, SIGNALLED, remote.address(), remote.remoteKey());
        sender.pair.stageEntry(local.address(), 100, local.localKey());
        sender.pair.stageRead(2, SIGNALLED, 0, 0);
        sender.pair.postSends();

        assertThat(sender.completions(2))
                .extracting(End.Completion::status)
                .containsExactly(iwarp ? WorkStatus.SUCCESS : WorkStatus.REMOTE_ACCESS, WorkStatus.FLUSHED);
        assertReceiverFailed();
        assertThat(bytes(receiver.memory, 0, 100)).isEqualTo(before);
    }

    @Test
    void theKeyOfAClosedRegionIsRefused() throws FabricException {
        MemoryRegion remote = expose(REMOTE_READ);
        assertThat(read(remote.address(), remote.remoteKey(), 100)).isEqualTo(WorkStatus.SUCCESS);

        remote.close();

        assertReadRefused(remote.address(), remote.remoteKey());
    }

    @Test
    void theKeyOfAnotherDomainIsRefused() throws FabricException {
        MemoryRegion remote = own(own(receiver.context.allocateDomain()).register(receiver.memory, REMOTE_READ));

        assertReadRefused(remote.address(), remote.remoteKey());
    }

    private MemoryRegion expose(int access) throws FabricException {
        return own(receiver.domain.register(receiver.memory, access));
    }

    private int read(long address, int key, int length) throws FabricException {
        sender.pair.stageRead(1, SIGNALLED, address, key);
        sender.pair.stageEntry(local.address(), length, local.localKey());
        sender.pair.postSends();
        return sender.completion().status();
    }

    /** Soft-iWARP does not tell the requester why its READ has failed. */
    private void assertReadRefused(long address, int key) throws FabricException {
        receiver.receive(7, 100, 100);
        boolean siw = iwarp && sender.context.info().software();

        assertThat(read(address, key, 100)).isEqualTo(siw ? WorkStatus.FLUSHED : WorkStatus.REMOTE_ACCESS);
        assertReceiverFailed();
    }

    /** Soft-RoCE raises no event, and Soft-iWARP flushes no receive after it has refused a READ. */
    private void assertReceiverFailed() throws FabricException {
        if (!iwarp) {
            assertThat(receiver.completion().status()).isEqualTo(WorkStatus.FLUSHED);
        }
        if (iwarp || !receiver.context.info().software()) {
            await("the receiver's event", () -> {
                DeviceEvent event = receiver.context.nextEvent();
                return event != null && event.kind() == DeviceEvent.Kind.QUEUE_PAIR_FAILED;
            });
        }
    }
}
