package dev.hawser.testkit.sim.rdma;

import dev.hawser.internal.fabric.CmEvent;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The state that all machines' connection managers share: who listens where, and which ids are open. */
final class CmNetwork {
    private static final int FIRST_FREE_PORT = 61_000;

    final Switch fabric;
    final List<SimCmListener> listeners = new ArrayList<>();
    final List<SimCmId> ids = new ArrayList<>();

    CmNetwork(Switch fabric) {
        this.fabric = fabric;
    }

    @Nullable
    SimCmListener listenerAt(Port port, InetSocketAddress address) {
        for (SimCmListener listener : listeners) {
            if (listener.port == port && listener.address.equals(address)) {
                return listener;
            }
        }
        return null;
    }

    /**
     * Returns the lowest free port number. Numbers are thus reused at once, and a late request can reach a
     * newer listener.
     */
    int freePort(Port port, InetAddress address) {
        int number = FIRST_FREE_PORT;
        while (listenerAt(port, new InetSocketAddress(address, number)) != null) {
            number++;
        }
        return number;
    }

    /** Returns an accepted connection that still counts the request's queue pair as its peer, or null. */
    @Nullable
    CmExchange staleFor(CmExchange request) {
        for (SimCmId id : ids) {
            CmExchange old = id.exchange();
            if (old != null && old.makesStale(request)) {
                return old;
            }
        }
        return null;
    }

    void removed(Device device) {
        listeners.stream()
                .filter(id -> id.port.device() == device)
                .forEach(id -> id.raise(CmEvent.Kind.DEVICE_REMOVAL, 0));
        ids.stream().filter(id -> id.isOn(device)).forEach(id -> id.raise(CmEvent.Kind.DEVICE_REMOVAL, 0));
    }
}
