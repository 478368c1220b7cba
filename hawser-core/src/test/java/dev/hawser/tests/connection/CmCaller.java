package dev.hawser.tests.connection;

import dev.hawser.internal.fabric.CmChannel;
import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.CmId;
import dev.hawser.internal.fabric.CompletionChannel;
import dev.hawser.internal.fabric.DeviceContext;
import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Handle;
import dev.hawser.internal.fabric.OneSided;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.fabric.QueuePairShape;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.internal.fabric.linux.LinuxFabric;
import dev.hawser.tests.support.Rig;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;

/** Makes one connect request by hand, from the rig's client device to a listener of the test's own. */
final class CmCaller implements AutoCloseable {
    private final Deque<Handle> handles = new ArrayDeque<>();

    private CmCaller() {}

    /** Returns the event that answered the request. */
    static CmEvent.Kind request(InetSocketAddress to, long token) throws FabricException {
        try (CmCaller caller = new CmCaller()) {
            return caller.call(LinuxFabric.open(), to, token);
        }
    }

    private CmEvent.Kind call(Fabric fabric, InetSocketAddress to, long token) throws FabricException {
        DeviceContext context = own(fabric.verbs().open(Rig.clientDevice()));
        CompletionChannel completions = own(context.createChannel());
        QueuePairHandle queuePair = own(own(context.allocateDomain())
                .createQueuePair(own(completions.createQueue(8, 0)), new QueuePairShape(2, 2, 1, 0)));
        queuePair.modify(new Transition.Init(1, 0, 0));
        CmChannel channel = own(fabric.verbs().openCmChannel());
        Poller poller = own(fabric.openPoller());
        own(poller.watch(channel, Poller.READABLE, _ -> {}));
        CmId id = own(channel.createId(0));
        id.resolveAddress(InetAddress.ofLiteral(Rig.clientAddress()), to, 30_000);
        next(poller, channel);
        id.resolveRoute(30_000);
        next(poller, channel);
        id.connect(queuePair.number(), CmEvent.dataOf(token), OneSided.NONE);
        return next(poller, channel);
    }

    private static CmEvent.Kind next(Poller poller, CmChannel channel) throws FabricException {
        poller.poll(Pair.PATIENCE.toNanos(), () -> {});
        return Objects.requireNonNull(channel.nextEvent(), "no event came").kind();
    }

    private <T extends Handle> T own(T handle) {
        handles.push(handle);
        return handle;
    }

    @Override
    public void close() throws FabricException {
        while (!handles.isEmpty()) {
            handles.pop().close();
        }
    }
}
