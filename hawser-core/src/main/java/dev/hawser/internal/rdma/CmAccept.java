package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.CmId;
import dev.hawser.internal.fabric.CmTuning;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.owner.Owner;
import java.net.InetAddress;
import org.jspecify.annotations.Nullable;

/**
 * The server's side of RDMA-CM set-up for one queue pair. It keeps the shared {@link CmListener} open until the connect
 * request with the matching token arrives. The queue pair owns this object, so the listener is released however the
 * queue pair ends.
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

    /** Starts to wait for the connect request on {@code address}, and returns the listener's port. */
    int listen(InetAddress address) throws FabricException {
        listener = events.listener(address, tuning.trafficClass());
        listener.hold(token, this);
        CmConnection.checkDevice(listener.id(), queuePair);
        queuePair.awaits("a connect request");
        return listener.id().localAddress().getPort();
    }

    /**
     * Takes over the request's id, starts to accept, and returns true; or returns false if the queue pair is closing.
     * In both cases the token cannot be used again.
     */
    boolean take(CmId request) {
        boolean wanted = queuePair.isOpen();
        if (wanted) {
            CmConnection connection = queuePair.adopt(new CmConnection(queuePair, events, this::onEvent));
            connection.own(request);
            connection.attempt(() -> connection.accept(tuning, new byte[0]));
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

    /**
     * UNREACHABLE is ignored: it means only that the client's confirmation was lost, and the path's probes will show
     * whether the queue pair works.
     */
    private void onEvent(CmConnection connection, CmEvent event) {
        if (event.kind() != CmEvent.Kind.ESTABLISHED && event.kind() != CmEvent.Kind.UNREACHABLE) {
            connection.onUnexpected(event);
        }
    }
}
