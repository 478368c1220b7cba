package dev.hawser.tests.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.fabric.QueuePairShape;
import dev.hawser.tests.support.Rig;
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
