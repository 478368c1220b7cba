package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.ErrorLog;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.text.Addresses;
import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;

/** An unanswered connect request from another program. Closing it refuses the request. */
public final class CmRequest extends CmIdOwner {
    private final byte[] data;
    private final InetSocketAddress local;
    private final InetSocketAddress remote;

    CmRequest(Loop loop, CmEvent request) {
        super(loop, "cm-request");
        this.data = request.data();
        this.local = request.id().localAddress();
        this.remote = request.id().remoteAddress();
    }

    public byte[] data() {
        return data.clone();
    }

    public InetSocketAddress localAddress() {
        return local;
    }

    public InetSocketAddress remoteAddress() {
        return remote;
    }

    /** Rejects the request with {@code answer} as private data, and closes this object. */
    public void reject(byte[] answer) {
        try {
            id().reject(answer);
        } catch (FabricException | RuntimeException | Error e) {
            ErrorLog.LOG.log(Level.DEBUG, () -> "could not reject a connect request: " + e.getMessage());
        }
        close();
    }

    /**
     * Accepts the request on a queue pair in INIT, which takes over the id, and closes this object. ESTABLISHED or a
     * failure is then reported to the queue pair's {@code Events}.
     */
    public void accept(QueuePair queuePair, byte[] answer) {
        CmConnection connection = queuePair.adopt(new CmConnection(queuePair, events(), (own, event) -> {
            if (event.kind() != CmEvent.Kind.ESTABLISHED) {
                own.onUnexpected(event);
            }
        }));
        connection.own(id());
        disown();
        close();
        connection.attempt(() -> connection.accept(queuePair.addressing().forCm(), answer));
    }

    /** Any event means that the peer or the device has gone. */
    @Override
    public void onEvent(CmEvent event) {
        close();
    }

    @Override
    public void fail(String cause) {
        close();
    }

    @Override
    protected String detail() {
        return "from " + Addresses.format(remote);
    }
}
