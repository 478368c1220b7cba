package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.ErrorLog;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.text.Addresses;
import java.lang.System.Logger.Level;
import java.net.InetSocketAddress;

/** A connect request from another program, which has yet to be answered. Closing it refuses it. */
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

    /** Refuses it with private data, and closes. */
    public void reject(byte[] answer) {
        try {
            id().reject(answer);
        } catch (FabricException | RuntimeException | Error e) {
            ErrorLog.LOG.log(Level.DEBUG, () -> "could not reject a connect request: " + e.getMessage());
        }
        close();
    }

    /** Hands the id to a queue pair in INIT, whose events then hear of ESTABLISHED or of a failure, and closes. */
    public void accept(QueuePair queuePair, byte[] answer) {
        CmConnection end = queuePair.adopt(new CmConnection(queuePair, events(), (own, event) -> {
            if (event.kind() != CmEvent.Kind.ESTABLISHED) {
                own.onUnexpected(event);
            }
        }));
        end.own(id());
        disown();
        close();
        end.attempt(() -> end.accept(queuePair.addressing().forCm(), answer));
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
