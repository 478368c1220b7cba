package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.text.Addresses;
import java.net.InetSocketAddress;

/** A listening id on a port of the caller's choice, and the owner of the requests that nobody has answered yet. */
public final class CmPort extends CmIdOwner {
    /** Whoever listens. */
    public interface Handler {
        /** The request waits until it is answered or closed, or its peer gives up. */
        void onRequest(CmRequest request);

        /** The port is closing, since it will get no further request. */
        void onFailure(String cause);
    }

    private static final int BACKLOG = 1024;

    private final Devices devices;
    private final Handler tenant;

    private volatile String bound = "";

    public CmPort(Devices devices, Handler tenant) {
        super(devices.loop(), "cm-listener");
        this.devices = devices;
        this.tenant = tenant;
    }

    /** Returns the bound address. */
    public InetSocketAddress open(InetSocketAddress local, int trafficClass) throws FabricException {
        CmEvents events = devices.cmEvents();
        own(events, events.channel().listen(local, BACKLOG, trafficClass));
        bound = Addresses.format(id().localAddress());
        return id().localAddress();
    }

    @Override
    public void onEvent(CmEvent event) {
        if (event.kind() == CmEvent.Kind.CONNECT_REQUEST) {
            CmRequest request = adopt(new CmRequest(loop(), event));
            request.own(events(), event.id());
            tenant.onRequest(request);
        } else {
            fail(CmConnection.describe(event));
        }
    }

    @Override
    public void fail(String cause) {
        if (isOpen()) {
            close();
            tenant.onFailure(cause);
        }
    }

    @Override
    protected String detail() {
        return bound;
    }
}
