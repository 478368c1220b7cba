package dev.hawser.tests.contract;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.internal.fabric.DeviceInfo;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.Handle;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.fabric.QueuePairShape;
import dev.hawser.internal.fabric.Transition;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Devices, queue pair states, and the order of destruction. */
public abstract class DeviceContract extends VerbsContract {
    @Test
    void aListedDeviceDescribesItselfAndItsPort() throws Exception {
        DeviceInfo info = receiver.context.info();

        assertThat(server.verbs().deviceNames()).contains(info.name()).isSorted();
        assertThat(info.name()).isEqualTo(bed.server().device().get());
        assertThat(info.iwarp()).isFalse();
        assertThat(info.maxQueueDepth()).isGreaterThanOrEqualTo(End.DEPTH);
        assertThat(info.completionVectors()).isPositive();
        assertThat(receiver.port.mtu()).isIn(256, 512, 1024, 2048, 4096);
        assertThat(receiver.context.queryPartitionKeys(receiver.port.number()))
                .anyMatch(key -> (key & 0x7fff) == 0x7fff);
        assertThat(receiver.context.nextEvent()).isNull();
        assertThat(receiver.pair.inlineLimit()).isGreaterThanOrEqualTo(End.INLINE_BYTES);
    }

    @Test
    void anUnknownDeviceOrPortIsRefused() {
        assertFails(() -> server.verbs().open("absent0"), Errno.ENODEV);
        assertFails(() -> receiver.context.queryPort(receiver.context.info().ports() + 1), Errno.EINVAL);
    }

    @Test
    void aQueuePairBeyondTheDevicesLimitsIsRefused() {
        int tooDeep = receiver.context.info().maxQueueDepth() + 1;
        bed.expectMisuse();

        assertFails(
                () -> receiver.domain.createQueuePair(receiver.queue, new QueuePairShape(1, 1, 1, 1 << 20)),
                Errno.EINVAL);
        assertFails(
                () -> receiver.domain.createQueuePair(receiver.queue, new QueuePairShape(tooDeep, 1, 1, 0)),
                Errno.EINVAL);
    }

    @Test
    void aSkippedOrRepeatedStepFailsAndLeavesTheQueuePairUsable() throws Exception {
        bed.expectMisuse();
        QueuePairHandle pair = sender.pair;

        assertFails(() -> pair.modify(sender.readyToReceive(receiver)), Errno.EINVAL);
        pair.modify(sender.init());
        assertFails(() -> pair.modify(sender.readyToSend()), Errno.EINVAL);
        pair.modify(sender.readyToReceive(receiver));
        assertFails(() -> pair.modify(sender.init()), Errno.EINVAL);
        assertFails(() -> pair.modify(sender.readyToReceive(receiver)), Errno.EINVAL);
        pair.modify(sender.readyToSend());

        receiver.connect(sender);
        assertOneMessageCrosses(1);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2, 3})
    void everyStateLeadsToErrorAndNoneLeadsBack(int steps) throws Exception {
        List<Transition> path = List.of(sender.init(), sender.readyToReceive(receiver), sender.readyToSend());
        for (Transition step : path.subList(0, steps)) {
            sender.pair.modify(step);
        }
        sender.pair.modify(new Transition.Fail());
        sender.pair.modify(new Transition.Fail());
        bed.expectMisuse();

        for (Transition step : path) {
            assertFails(() -> sender.pair.modify(step), Errno.EINVAL);
        }
    }

    @Test
    void anAttributeOutOfRangeFailsTheStep() throws Exception {
        sender.pair.modify(sender.init());
        Transition.Route route = sender.routeTo(receiver, sender.gid.index());
        int number = receiver.pair.number();
        bed.expectMisuse();

        assertFails(
                () -> sender.pair.modify(new Transition.ReadyToReceive(route, 1500, number, 0, 1, 12)), Errno.EINVAL);
        assertFails(
                () -> sender.pair.modify(new Transition.ReadyToReceive(route, 1024, number, 0, 1, 32)), Errno.EINVAL);
    }

    @Test
    void aSendBeforeRtsIsRefused() throws Exception {
        sender.pair.modify(sender.init());
        bed.expectMisuse();

        assertFails(() -> sender.send(1, QueuePairHandle.SIGNALLED, 0, 7), Errno.EINVAL);
    }

    @Test
    void aParentOutlivesItsChildrenAndAFailedCloseCanBeRepeated() throws Exception {
        bed.expectMisuse();
        assertFails(sender.channel::close, Errno.EBUSY);
        assertFails(sender.queue::close, Errno.EBUSY);
        assertFails(sender.domain::close, Errno.EBUSY);
        connectEnds();
        assertOneMessageCrosses(1);

        for (Handle handle :
                List.of(sender.pair, sender.queue, sender.channel, sender.region, sender.domain, sender.context)) {
            handle.close();
            handle.close();
        }

        assertFails(sender.queue::poll, Errno.EINVAL);
        assertFails(sender.queue::arm, Errno.EINVAL);
        assertFails(sender.pair::postSends, Errno.EINVAL);
        assertFails(sender.channel::nextEvent, Errno.EINVAL);
        assertFails(sender.context::allocateDomain, Errno.EINVAL);
    }
}
