package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.text.Addresses;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The listening id that a loop's queue pairs on one address share. It closes when no {@link CmAccept} holds it any
 * more. Each traffic class has its own listener, because on iWARP an accepted connection inherits the listener's class.
 */
final class CmListener extends CmIdOwner {
    private static final int BACKLOG = 1024;

    private final CmEvents events;
    private final InetAddress address;
    private final int trafficClass;
    private final Map<Long, CmAccept> holds = new LinkedHashMap<>();

    private int port;

    CmListener(CmEvents events, InetAddress address, int trafficClass) {
        super(events.loop(), "cm-listener");
        this.events = events;
        this.address = address;
        this.trafficClass = trafficClass;
    }

    void open() throws FabricException {
        own(events, events.channel().listen(new InetSocketAddress(address, 0), BACKLOG, trafficClass));
        port = id().localAddress().getPort();
    }

    boolean serves(InetAddress wanted, int wantedClass) {
        return isOpen() && address.equals(wanted) && trafficClass == wantedClass;
    }

    void hold(long token, CmAccept hold) {
        holds.put(token, hold);
    }

    void letGo(long token) {
        holds.remove(token);
        if (holds.isEmpty()) {
            close();
        }
    }

    @Override
    public void onEvent(CmEvent event) {
        if (event.kind() == CmEvent.Kind.CONNECT_REQUEST) {
            CmAccept hold = holds.get(event.token());
            if (hold == null || !hold.take(event.id())) {
                events.refuse(event.id());
            }
        } else {
            fail(CmConnection.describe(event));
        }
    }

    @Override
    public void fail(String cause) {
        List.copyOf(holds.values()).forEach(hold -> hold.fail(cause));
        close();
    }

    @Override
    protected String detail() {
        return Addresses.format(new InetSocketAddress(address, port));
    }
}
