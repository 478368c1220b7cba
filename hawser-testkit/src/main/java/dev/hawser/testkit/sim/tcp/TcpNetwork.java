package dev.hawser.testkit.sim.tcp;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.ListeningSocket;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.os.Machine;
import dev.hawser.testkit.sim.os.SimHandle;
import dev.hawser.testkit.sim.os.SimProcess;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The listening ports of all machines, and the routes between them. */
public final class TcpNetwork {
    private static final int FIRST_EPHEMERAL_PORT = 32_768;
    private static final int EPHEMERAL_PORTS = 28_000;

    private final List<Machine> machines = new ArrayList<>();
    private final List<SimListener> listeners = new ArrayList<>();
    private final List<InetSocketAddress> reserved = new ArrayList<>();
    private int portsUsed;
    private int bufferBytes = 256 * 1024;
    private @Nullable Tamper tamper;

    public void attach(Machine machine) {
        machines.add(machine);
    }

    /** Sets how many bytes a new connection holds in each direction before a write takes no more. */
    public void bufferBytes(int bytes) {
        bufferBytes = bytes;
    }

    /** Sets the {@link Tamper} for the connections made from now on, or null for none. */
    public void tamper(@Nullable Tamper middle) {
        tamper = middle;
    }

    /** Returns whether a listener has that port, be it a socket or an iWARP device's. */
    public boolean isTaken(Machine machine, InetSocketAddress address) {
        return listenerAt(machine, address) != null
                || reserved.stream()
                        .anyMatch(held -> held.equals(address)
                                || (address.getAddress().isAnyLocalAddress()
                                        && held.getPort() == address.getPort()
                                        && machine.has(held.getAddress())));
    }

    /** Takes a port for an iWARP listener, and returns an action that frees the port. */
    public Runnable reserve(InetSocketAddress address) {
        reserved.add(address);
        return () -> reserved.remove(address);
    }

    /** Resets every connection of a process. */
    public void reset(SimProcess process) {
        for (SimHandle handle : process.handles()) {
            if (handle instanceof SimSocket socket) {
                socket.endpoint.sever();
            }
        }
    }

    /** Returns whether the process keeps that address from being bound. */
    public boolean isHeldBy(SimProcess process, InetSocketAddress address) {
        SimListener listener = listenerAt(process.machine(), address);
        return listener != null && process.handles().contains(listener);
    }

    public List<InetAddress> resolve(SimProcess process, String host) throws FabricException {
        process.enter(Call.RESOLVE);
        if (host.equals("localhost")) {
            return List.of(InetAddress.ofLiteral("127.0.0.1"));
        }
        for (Machine machine : machines) {
            if (machine.toString().equals(host)) {
                return machine.addresses();
            }
        }
        try {
            return List.of(InetAddress.ofLiteral(host));
        } catch (IllegalArgumentException _) {
            throw process.failure(Call.RESOLVE, Errno.ENOENT);
        }
    }

    public ListeningSocket listen(SimProcess process, InetSocketAddress local, int backlog, boolean shared)
            throws FabricException {
        process.enter(Call.LISTEN);
        process.needDescriptors(Call.LISTEN, Kind.LISTENER);
        InetAddress address = local.getAddress();
        if (!address.isAnyLocalAddress() && !process.machine().has(address)) {
            throw process.failure(Call.LISTEN, Errno.EADDRNOTAVAIL);
        }
        InetSocketAddress bound = local.getPort() == 0 ? new InetSocketAddress(address, ephemeralPort()) : local;
        SimListener other = listenerAt(process.machine(), bound);
        if (isTaken(process.machine(), bound) && !(shared && other != null && other.shared)) {
            throw process.failure(Call.LISTEN, Errno.EADDRINUSE);
        }
        SimListener listener = new SimListener(process, bound, backlog, shared, listeners::remove);
        listeners.add(listener);
        return listener;
    }

    public StreamSocket connect(SimProcess process, InetSocketAddress remote, @Nullable InetSocketAddress from)
            throws FabricException {
        process.enter(Call.CONNECT);
        process.needDescriptors(Call.CONNECT, Kind.SOCKET);
        Machine machine = process.machine();
        InetAddress source = from == null ? machine.sourceFor(remote.getAddress()) : from.getAddress();
        if (source == null || !machine.has(source)) {
            throw process.failure(Call.CONNECT, source == null ? Errno.ENETUNREACH : Errno.EADDRNOTAVAIL);
        }
        int port = from == null || from.getPort() == 0 ? ephemeralPort() : from.getPort();
        Endpoint dialer = new Endpoint(machine, new InetSocketAddress(source, port), remote, bufferBytes);
        SimSocket socket = new SimSocket(process, dialer);
        machine.world().log(socket, "dials", remote);
        new Dial(this, dialer, machineOf(machine, remote.getAddress()), tamper).start();
        return socket;
    }

    @Nullable
    SimListener listenerAt(Machine machine, InetSocketAddress address) {
        return listenerFor(machine, address, 0);
    }

    /** Listeners that share an address divide the clients by their ports. */
    @Nullable
    SimListener listenerFor(Machine machine, InetSocketAddress address, int clientPort) {
        List<SimListener> found = listeners.stream()
                .filter(listener -> listener.takes(machine, address))
                .toList();
        return found.isEmpty() ? null : found.get(clientPort % found.size());
    }

    private @Nullable Machine machineOf(Machine asking, InetAddress address) {
        return asking.has(address)
                ? asking
                : machines.stream()
                        .filter(machine -> machine.has(address))
                        .findFirst()
                        .orElse(null);
    }

    private int ephemeralPort() {
        return FIRST_EPHEMERAL_PORT + portsUsed++ % EPHEMERAL_PORTS;
    }
}
