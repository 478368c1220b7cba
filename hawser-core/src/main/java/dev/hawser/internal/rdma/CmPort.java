package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.CmId;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.text.Addresses;
import java.net.InetSocketAddress;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A listening id on a port of the caller's choice, and the owner of the requests that nobody has answered yet. */
public final class CmPort extends Owner implements CmEvents.User {
    /** Whoever listens. */
    public interface Tenant {
        /** The request waits until it is answered or closed, or its peer gives up. */
        void onRequest(CmRequest request);

        /** The port is closing, since it will get no further request. */
        void onFailure(String cause);
    }

    private static final int BACKLOG = 1024;

    private final Devices devices;
    private final Tenant tenant;
    private @Nullable CmEvents events;
    private @Nullable CmId id;
    private Runnable idClosed = () -> {};
    private volatile String bound = "";

    public CmPort(Devices devices, Tenant tenant) {
        super(devices.loop(), "cm-listener");
        this.devices = devices;
        this.tenant = tenant;
    }

    /** Returns the bound address. */
    public InetSocketAddress open(InetSocketAddress local, int trafficClass) throws FabricException {
        events = devices.cmEvents();
        id = events.channel().listen(local, BACKLOG, trafficClass);
        idClosed = events.enrol(id, this);
        bound = Addresses.format(id.localAddress());
        return id.localAddress();
    }

    @Override
    public void onEvent(CmEvent event) {
        if (event.kind() == CmEvent.Kind.CONNECT_REQUEST) {
            CmRequest request = adopt(new CmRequest(Objects.requireNonNull(events), event));
            request.enrol();
            tenant.onRequest(request);
        } else {
            fail(CmEnd.describe(event));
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
    protected void stop() {
        if (events != null && id != null) {
            events.forget(id);
        }
        whenClosed(idClosed);
    }

    @Override
    protected void release() throws FabricException {
        if (id != null) {
            id.close();
        }
    }

    @Override
    protected String detail() {
        return bound;
    }
}
