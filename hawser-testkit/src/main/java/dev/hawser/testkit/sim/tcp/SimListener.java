package dev.hawser.testkit.sim.tcp;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.ListeningSocket;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.os.Machine;
import dev.hawser.testkit.sim.os.SimPollable;
import dev.hawser.testkit.sim.os.SimProcess;
import java.net.Inet4Address;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A listening socket and its backlog. */
final class SimListener extends SimPollable implements ListeningSocket {
    final boolean shared;

    private final InetSocketAddress address;
    private final int backlog;
    private final Consumer<SimListener> unbind;
    private final ArrayDeque<Endpoint> waiting = new ArrayDeque<>();

    SimListener(
            SimProcess process, InetSocketAddress address, int backlog, boolean shared, Consumer<SimListener> unbind) {
        super(process, Kind.LISTENER);
        this.address = address;
        this.backlog = backlog;
        this.shared = shared;
        this.unbind = unbind;
    }

    boolean takes(Machine machine, InetSocketAddress wanted) {
        InetAddress bound = address.getAddress();
        InetAddress other = wanted.getAddress();
        return process.machine() == machine
                && address.getPort() == wanted.getPort()
                && (bound.equals(other) || covers(bound, other) || covers(other, bound));
    }

    private static boolean covers(InetAddress wildcard, InetAddress address) {
        return wildcard.isAnyLocalAddress() && (wildcard instanceof Inet6Address || address instanceof Inet4Address);
    }

    boolean isFull() {
        return waiting.size() > backlog;
    }

    void enqueue(Endpoint endpoint) {
        waiting.add(endpoint);
        signal();
    }

    @Override
    public InetSocketAddress localAddress() {
        return address;
    }

    @Override
    public @Nullable StreamSocket accept() throws FabricException {
        enter(Call.ACCEPT);
        process.needDescriptors(Call.ACCEPT, Kind.SOCKET);
        return waiting.isEmpty() ? null : new SimSocket(process, waiting.remove());
    }

    @Override
    protected int readiness() {
        return waiting.isEmpty() ? 0 : Poller.READABLE;
    }

    @Override
    protected void release() {
        unbind.accept(this);
        waiting.forEach(Endpoint::reset);
    }
}
