package dev.hawser.tests.contract;

import static dev.hawser.internal.fabric.AccessFlags.LOCAL_WRITE;
import static dev.hawser.internal.fabric.AccessFlags.REMOTE_READ;
import static dev.hawser.internal.fabric.AccessFlags.REMOTE_WRITE;
import static dev.hawser.internal.fabric.AccessFlags.WINDOW_BIND;
import static dev.hawser.internal.fabric.QueuePairHandle.SIGNALLED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.hawser.internal.fabric.DeviceInfo;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.MemoryRegion;
import dev.hawser.internal.fabric.MemoryWindow;
import dev.hawser.internal.fabric.OneSided;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.internal.fabric.WorkStatus;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Type 2 memory windows. The receiver binds one to part of its memory, and the sender uses it. */
public abstract class WindowContract extends VerbsContract {
    private static final OneSided BOTH_WAYS = new OneSided(REMOTE_READ | REMOTE_WRITE, 1, 1);
    private static final int OFFSET = 5000;
    private static final int LENGTH = 3000;

    MemoryRegion region;
    MemoryWindow window;
    private long start;

    @BeforeEach
    final void allocateWindow() throws FabricException {
        DeviceInfo device = receiver.context.info();
        assumeTrue(device.windows() || device.software(), "Soft-RoCE must have windows, and hardware may");
        receiver.connect(sender, BOTH_WAYS);
        sender.connect(receiver, BOTH_WAYS);
        fill(receiver.memory, 2);
        region = own(receiver.domain.register(receiver.memory, LOCAL_WRITE | WINDOW_BIND));
        window = own(receiver.domain.allocateWindow());
        start = region.address() + OFFSET;
    }

    @Test
    void aWindowCarriesReadsAndWritesAndClosesBetweenErrorAndDestruction() throws FabricException {
        bind(REMOTE_READ | REMOTE_WRITE);
        byte[] written = bytes(sender.memory, 0, 2000);

        assertThat(write(start + 1000, 2000)).isEqualTo(WorkStatus.SUCCESS);
        assertThat(read(sender, start, LENGTH)).isEqualTo(WorkStatus.SUCCESS);

        assertThat(bytes(receiver.memory, OFFSET + 1000, 2000)).isEqualTo(written);
        assertThat(bytes(sender.memory, 0, LENGTH)).isEqualTo(bytes(receiver.memory, OFFSET, LENGTH));
        receiver.pair.modify(new Transition.Fail());
        window.close();
        receiver.pair.close();
        region.close();
    }

    /** Soft-RoCE checks a window's key against the bounds of the whole region. */
    @Test
    void aWindowEndsWhereItWasBoundOrOnSoftRoceWithItsRegion() throws FabricException {
        bind(REMOTE_READ);
        long end = receiver.context.info().software() ? region.address() + End.BYTES : start + LENGTH;

        assertThat(read(sender, end - 99, 100)).isEqualTo(WorkStatus.REMOTE_ACCESS);
    }

    @Test
    void aWindowAllowsOnlyWhatItWasBoundFor() throws FabricException {
        bind(REMOTE_READ);

        assertThat(write(start, 100)).isEqualTo(WorkStatus.REMOTE_ACCESS);
    }

    @Test
    void aWindowIsNoGoodOnAnotherQueuePairOfItsDomain() throws FabricException {
        End otherSender = new End(sender);
        End otherReceiver = new End(receiver);
        otherReceiver.connect(otherSender, BOTH_WAYS);
        otherSender.connect(otherReceiver, BOTH_WAYS);
        bind(REMOTE_READ);

        assertThat(read(otherSender, start, 100)).isEqualTo(WorkStatus.REMOTE_ACCESS);
        assertThat(read(sender, start, 100)).isEqualTo(WorkStatus.SUCCESS);
    }

    @Test
    void closingAWindowRevokesItsKeyAndFreesItsRegion() throws FabricException {
        bind(REMOTE_READ);
        assertFails(region::close, Errno.EBUSY, Errno.EINVAL);
        assertThat(read(sender, start, 100)).isEqualTo(WorkStatus.SUCCESS);

        window.close();

        assertThat(read(sender, start, 100)).isEqualTo(WorkStatus.REMOTE_ACCESS);
        region.close();
    }

    @Test
    void anInvalidatedWindowIsBoundAgainUnderAnotherKeyAndTheOldOneIsDead() throws FabricException {
        bind(REMOTE_READ);
        int oldKey = window.remoteKey();

        invalidate();
        bind(REMOTE_READ);

        assertThat(window.remoteKey()).isNotEqualTo(oldKey);
        assertThat(read(sender, start, 100)).isEqualTo(WorkStatus.SUCCESS);
        sender.pair.stageRead(1, SIGNALLED, start, oldKey);
        assertThat(finish(sender, 100)).isEqualTo(WorkStatus.REMOTE_ACCESS);
    }

    @Test
    void invalidatingAWindowRevokesItsKeyAndFreesItsRegion() throws FabricException {
        bind(REMOTE_READ);
        int key = window.remoteKey();

        invalidate();

        sender.pair.stageRead(1, SIGNALLED, start, key);
        assertThat(finish(sender, 100)).isEqualTo(WorkStatus.REMOTE_ACCESS);
        region.close();
    }

    private void invalidate() throws FabricException {
        receiver.pair.stageInvalidate(8, window);
        receiver.pair.postSends();
        assertThat(receiver.completion())
                .returns(8L, End.Completion::workId)
                .returns(WorkStatus.SUCCESS, End.Completion::status);
    }

    private void bind(int access) throws FabricException {
        receiver.pair.stageBind(9, window, region, start, LENGTH, access);
        receiver.pair.postSends();
        assertThat(receiver.completion())
                .returns(9L, End.Completion::workId)
                .returns(WorkStatus.SUCCESS, End.Completion::status);
    }

    private int read(End by, long address, int length) throws FabricException {
        by.pair.stageRead(1, SIGNALLED, address, window.remoteKey());
        return finish(by, length);
    }

    private int write(long address, int length) throws FabricException {
        sender.pair.stageWrite(1, SIGNALLED, address, window.remoteKey());
        return finish(sender, length);
    }

    private static int finish(End by, int length) throws FabricException {
        by.pair.stageEntry(by.region.address(), length, by.region.localKey());
        by.pair.postSends();
        return by.completion().status();
    }
}
