package dev.hawser.testkit.sim.rdma;

import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.os.SimProcess;
import java.net.InetSocketAddress;

/** A listening id. Its port stays taken until it is closed, whatever happens to its device. */
final class SimCmListener extends CmHandle {
    final Port port;
    final InetSocketAddress address;
    private final Runnable freeTcpPort;

    SimCmListener(
            SimProcess process,
            SimCmChannel channel,
            Port port,
            InetSocketAddress address,
            int trafficClass,
            Runnable freeTcpPort) {
        super(process, Kind.CM_LISTENER, channel, trafficClass);
        this.port = port;
        this.address = address;
        this.freeTcpPort = freeTcpPort;
        channel.network.listeners.add(this);
    }

    void offer(CmExchange request) {
        if (!port.device().losesCmEvent(CmEvent.Kind.CONNECT_REQUEST)) {
            channel.add(this, CmEvent.Kind.CONNECT_REQUEST, 0, request.dialer.data, request);
        }
    }

    @Override
    Port boundTo() {
        return port;
    }

    @Override
    public InetSocketAddress localAddress() {
        return address;
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return new InetSocketAddress(0);
    }

    @Override
    protected void release() {
        channel.network.listeners.remove(this);
        freeTcpPort.run();
        stopEvents();
    }
}
