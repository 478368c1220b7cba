package dev.hawser.tests.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.fabric.QueuePairShape;
import dev.hawser.tests.support.Rig;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.reflect.Field;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Windows on the devices. */
@Tag(Rig.RDMA)
@Tag(Rig.DIRECT)
class LinuxWindowTest extends WindowContract {
    @Override
    protected Testbed openTestbed() throws FabricException {
        return LinuxTestbed.devices();
    }

    @AfterAll
    static void theKernelHasNotWarnedOfAReferenceLeftOver() {
        if (Rig.inGuest()) {
            assertThat(Rig.shell("dmesg").lines()).noneMatch(line -> line.contains("WARNING:") && line.contains("rxe"));
        }
    }

    /** erdma reads the first entry whatever the count. No device here does, so this looks at the staged request. */
    @Test
    @SuppressWarnings("restricted")
    void aReadOfNothingLeavesNoOlderEntryInItsList() throws Exception {
        sender.pair.stageWrite(1, 0, 4096, 7);
        sender.pair.stageEntry(sender.region.address(), 100, sender.region.localKey());
        Field first = sender.pair.getClass().getDeclaredField("sends");
        first.setAccessible(true);
        int requestBytes = 128;
        MemorySegment entry = MemorySegment.ofAddress(first.getLong(sender.pair) + requestBytes)
                .reinterpret(16);
        assertThat(entry.get(ValueLayout.JAVA_LONG, 0)).isEqualTo(sender.region.address());
        sender.pair.postSends();

        sender.pair.stageRead(2, 0, 0, 0);

        assertThat(entry.toArray(ValueLayout.JAVA_BYTE)).containsOnly(0);
    }

    @Test
    void stagingOneSidedRequestsAllocatesNothing() throws FabricException {
        int depth = 3 * Allocations.ALL_ROUNDS;
        QueuePairHandle pair = own(receiver.domain.createQueuePair(receiver.queue, new QueuePairShape(depth, 1, 1, 0)));

        long allocated = Allocations.inSteadyState(() -> {
            pair.stageRead(1, 0, 4096, 7);
            pair.stageEntry(region.address(), 100, region.localKey());
            pair.stageWrite(2, 0, 4096, 7);
            pair.stageEntry(region.address(), 100, region.localKey());
            pair.stageBind(3, window, region, region.address(), 100, AccessFlags.REMOTE_READ);
        });

        assertThat(allocated).isZero();
        assertThatThrownBy(() -> pair.stageRead(4, 0, 0, 0)).hasMessageContaining("depth");
        window.close();
        assertThatThrownBy(() -> pair.stageBind(5, window, region, 0, 1, 0)).hasMessageContaining("closed");
    }
}
