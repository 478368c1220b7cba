package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.text.Addresses;
import java.net.InetSocketAddress;
import java.util.function.Consumer;

/** A listening id on a port of the caller's choice, and the owner of the requests that nobody has answered yet. */
public final class CmPort extends CmIdOwner {
    private static final int BACKLOG = 1024;

    private final Devices devices;
    private final Consumer<CmRequest> onRequest;
    private final Consumer<String> onFailure;

    private volatile String bound = "";

    /**
     * Each request given to {@code onRequest} stays open until it is answered or closed, or its peer gives up.
     * {@code onFailure} is called if the port fails.
     */
    public CmPort(Devices devices, Consumer<CmRequest> onRequest, Consumer<String> onFailure) {
        super(devices.loop(), "cm-listener");
        this.devices = devices;
        this.onRequest = onRequest;
        this.onFailure = onFailure;
    }

    /** Starts to listen, and returns the bound address. */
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
            onRequest.accept(request);
        } else {
            fail(CmConnection.describe(event));
        }
    }

    @Override
    public void fail(String cause) {
        if (isOpen()) {
            close();
            onFailure.accept(cause);
        }
    }

    @Override
    protected String detail() {
        return bound;
    }
}
