package dev.hawser.testkit.sim.rdma;

import dev.hawser.internal.fabric.CmChannel;
import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.CmId;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.os.SimPollable;
import dev.hawser.testkit.sim.os.SimProcess;
import dev.hawser.testkit.sim.tcp.TcpNetwork;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An RDMA-CM event channel. A connect request becomes an id only when it is fetched. */
final class SimCmChannel extends SimPollable implements CmChannel {
    /** An event that has not been fetched. For a connect request, {@code id} is the listener's. */
    @SuppressWarnings("ArrayRecordComponent") // The arrays are meant to be compared by identity.
    private record Waiting(
            CmHandle id,
            CmEvent.Kind kind,
            int status,
            byte[] data,
            @Nullable CmExchange request) {}

    final CmNetwork network;
    private final TcpNetwork tcp;
    private final ArrayDeque<Waiting> events = new ArrayDeque<>();

    SimCmChannel(SimProcess process, CmNetwork network, TcpNetwork tcp) {
        super(process, Kind.CM_CHANNEL);
        this.network = network;
        this.tcp = tcp;
    }

    void add(CmHandle id, CmEvent.Kind kind, int status, byte[] data, @Nullable CmExchange request) {
        events.add(new Waiting(id, kind, status, data, request));
        signal();
    }

    /** Drops an id's events, and refuses a listener's requests. */
    void withdraw(CmHandle id) {
        for (Waiting event : List.copyOf(events)) {
            if (event.id == id) {
                events.remove(event);
                if (event.request != null) {
                    event.request.leave(event.request.acceptor);
                }
            }
        }
    }

    @Override
    public CmId createId(int trafficClass) throws FabricException {
        enter(Call.CM_CREATE_ID);
        return new SimCmId(process, this, trafficClass, null);
    }

    @Override
    public CmId listen(InetSocketAddress local, int backlog, int trafficClass) throws FabricException {
        enter(Call.CM_LISTEN);
        InetAddress address = local.getAddress();
        Port port = localPort(Call.CM_LISTEN, address);
        InetSocketAddress bound =
                local.getPort() == 0 ? new InetSocketAddress(address, network.freePort(port, address)) : local;
        if (network.listenerAt(port, bound) != null || (port.isIwarp() && tcp.isTaken(process.machine(), bound))) {
            throw process.failure(Call.CM_LISTEN, Errno.EADDRINUSE);
        }
        return new SimCmListener(
                process, this, port, bound, trafficClass, port.isIwarp() ? tcp.reserve(bound) : () -> {});
    }

    Port localPort(Call call, InetAddress address) throws FabricException {
        if (!process.machine().has(address)) {
            throw process.failure(call, Errno.EADDRNOTAVAIL);
        }
        Port port = network.fabric.portOf(address);
        if (port == null) {
            throw process.failure(call, Errno.ENODEV);
        }
        return port;
    }

    @Override
    public @Nullable CmEvent nextEvent() throws FabricException {
        enter(Call.CM_EVENT);
        Waiting next = events.poll();
        if (next == null) {
            return null;
        }
        world.log(next.id, "reports", next.kind);
        if (next.request != null) {
            SimCmId id = new SimCmId(process, this, next.id.trafficClass, next.request);
            return new CmEvent(next.kind, id, next.id, 0, next.data);
        }
        next.id.fetched(next.kind);
        return new CmEvent(next.kind, next.id, null, next.status, next.data);
    }

    @Override
    protected int readiness() {
        return events.isEmpty() ? 0 : Poller.READABLE;
    }

    @Override
    protected void release() {}
}
