package dev.hawser.tests.contract;

import static dev.hawser.internal.fabric.QueuePairHandle.INLINE;
import static dev.hawser.internal.fabric.QueuePairHandle.SIGNALLED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.fabric.QueuePairShape;
import dev.hawser.tests.support.Rig;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What only the Linux fabric promises, on a device. */
@Tag(Rig.RDMA)
@Tag(Rig.DIRECT)
class LinuxVerbsTest extends VerbsContract {
    @Override
    protected Testbed openTestbed() throws FabricException {
        return LinuxTestbed.devices();
    }

    @Test
    void theDataPathAllocatesNothingAndTheDeviceCarriesIt() throws Exception {
        connectEnds();
        Poller poller = own(server.openPoller());
        own(poller.watch(receiver.channel, Poller.READABLE, _ -> {}));
        Runnable awake = () -> {};
        long[] received = {0};
        long packets = Rig.packetsSent();
        long notReady = Rig.receiverNotReady();

        long allocated = Allocations.inSteadyState(() -> {
            receiver.receive(1, 0, 64);
            receiver.queue.arm();
            sender.send(2, SIGNALLED | INLINE, 0, 32);
            poller.poll(30_000_000_000L, awake);
            receiver.channel.nextEvent();
            receiver.channel.nextEvent();
            if (receiver.queue.poll() == 1 && receiver.queue.workId(0) == 1 && receiver.queue.status(0) == 0) {
                received[0] += receiver.queue.byteLength(0);
            }
            sender.queue.poll();
        });

        assertThat(allocated).isZero();
        assertThat(received[0]).isEqualTo(32L * Allocations.ALL_ROUNDS);
        assertThat(Rig.packetsSent() - packets).isGreaterThanOrEqualTo(Allocations.ALL_ROUNDS);
        assertThat(Rig.receiverNotReady()).isEqualTo(notReady);
    }

    @Test
    void everyDescriptorIsCloseOnExecAndEventsAreNonBlocking() throws Exception {
        Map<String, DescriptorFlags> before = DescriptorFlags.all();
        own(own(server.verbs().open(Rig.serverDevice())).createChannel());

        assertThat(DescriptorFlags.openedSince(before))
                .allMatch(DescriptorFlags::closeOnExec)
                .filteredOn(flags -> flags.target().contains("infinibandevent"))
                .hasSize(2)
                .allMatch(DescriptorFlags::nonBlocking);
    }

    @Test
    void stagingRefusesWhatWouldWriteOutsideItsMemory() throws Exception {
        QueuePairHandle pair = own(sender.domain.createQueuePair(sender.queue, new QueuePairShape(1, 1, 1, 0)));
        long address = sender.region.address();

        assertThatThrownBy(() -> pair.stageEntry(address, 1, 0)).hasMessageContaining("no send is staged");
        pair.stageSend(1, 0);
        assertThatThrownBy(() -> pair.stageEntry(address, 0, 0)).hasMessageContaining("0 bytes");
        pair.stageEntry(address, 1, 0);
        pair.stageReceive(1, address, 1, 0);
        assertThatThrownBy(() -> pair.stageEntry(address, 1, 0)).hasMessageContaining("all its scatter entries");
        assertThatThrownBy(() -> pair.stageSend(2, 0)).hasMessageContaining("depth");
        assertThatThrownBy(() -> pair.stageReceive(2, address, 1, 0)).hasMessageContaining("depth");
        assertThatThrownBy(() -> sender.queue.workId(0)).isInstanceOf(IndexOutOfBoundsException.class);
    }

    @Test
    void closingAContextTakesWhatIsLeftAlongAndDisarmsItsHandles() throws Exception {
        connectEnds();
        receiver.queue.arm();
        assertOneMessageCrosses(1);
        // Never acknowledged, which would block ibv_destroy_cq for good.
        await("the event", () -> receiver.channel.nextEvent() != null);
        Map<String, Long> before = Rig.kernelResources();

        receiver.context.close();

        Map<String, Long> after = Rig.kernelResources();
        for (String kind : List.of("qp", "cq", "mr", "pd")) {
            assertThat(after.get(kind)).as(kind).isLessThan(before.get(kind));
        }
        assertThatThrownBy(() -> receiver.stageReceive(1, 0, 1)).hasMessageContaining("closed");
        assertThatThrownBy(() -> receiver.stageSend(1, 0, 0, 1)).hasMessageContaining("closed");
        assertThatThrownBy(() -> receiver.queue.status(0)).isInstanceOf(IndexOutOfBoundsException.class);
        assertFails(receiver.queue::poll, Errno.EINVAL);
        assertFails(() -> receiver.domain.register(receiver.memory, 0), Errno.EINVAL);
        assertFails(() -> receiver.channel.createQueue(1, 0), Errno.EINVAL);
    }
}
