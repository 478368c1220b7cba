package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.CmId;
import dev.hawser.internal.fabric.CmTuning;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.owner.Owner;
import java.net.InetAddress;
import org.jspecify.annotations.Nullable;

/**
 * The server's steps: a queue pair's hold on a listener, until the request with its token comes. The queue pair owns
 * it, so no way of ending can skip its release.
 */
final class CmAccept extends Owner {
    private final QueuePair queuePair;
    private final CmEvents events;
    private final long token;
    private final CmTuning tuning;
    private @Nullable CmListener listener;

    CmAccept(QueuePair queuePair, CmEvents events, long token, CmTuning tuning) {
        super(queuePair.loop(), "cm-hold");
        this.queuePair = queuePair;
        this.events = events;
        this.token = token;
        this.tuning = tuning;
    }

    /** Returns the port. */
    int listen(InetAddress address) throws FabricException {
        listener = events.listener(address, tuning.trafficClass());
        listener.hold(token, this);
        CmConnection.checkDevice(listener.id(), queuePair);
        queuePair.awaits("a connect request");
        return listener.id().localAddress().getPort();
    }

    /** Takes over the request's id and returns true, unless it is too late. Either way the token is spent. */
    boolean take(CmId request) {
        boolean wanted = queuePair.isOpen();
        if (wanted) {
            CmConnection end = queuePair.adopt(new CmConnection(queuePair, events, this::onEvent));
            end.own(request);
            end.attempt(() -> end.accept(tuning, new byte[0]));
        }
        close();
        return wanted;
    }

    void fail(String cause) {
        queuePair.fail(cause);
    }

    @Override
    protected void release() {
        if (listener != null) {
            listener.letGo(token);
        }
    }

    /** UNREACHABLE says only that the client's confirmation was lost. The probes tell whether the path works. */
    private void onEvent(CmConnection end, CmEvent event) {
        if (event.kind() != CmEvent.Kind.ESTABLISHED && event.kind() != CmEvent.Kind.UNREACHABLE) {
            end.onUnexpected(event);
        }
    }
}
