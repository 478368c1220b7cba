package dev.hawser.testkit.sim.rdma;

import dev.hawser.internal.fabric.Transition;
import dev.hawser.testkit.sim.os.Hazard;
import dev.hawser.testkit.sim.os.Machine;
import dev.hawser.testkit.sim.os.World;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Joins all ports, and finds a packet's destination by LID on InfiniBand and by GID, version and VLAN on RoCE. */
public final class Switch {
    private static final long LATENCY_NS = 1_000;

    final CmNetwork cm = new CmNetwork(this);
    private final World world;
    private final List<Port> ports = new ArrayList<>();

    public Switch(World world) {
        this.world = world;
    }

    Port attach(Device device, int number) {
        Port port = new Port(device, number, ports.size() + 1);
        ports.add(port);
        return port;
    }

    /** Carries a packet, which arrives no earlier than {@code notBeforeNs}, and returns when it does. */
    long carry(Path path, Packet packet, long notBeforeNs) {
        long arrivalNs = Math.max(
                notBeforeNs,
                path.port().hasRate()
                        ? path.port().transmit(payload(packet), world.nowNs())
                        : world.nowNs() + world.latencyNs(LATENCY_NS));
        Port to = destination(path);
        if (to == null
                || !connected(path.port(), to)
                || !to.takes(largestPayload(path, packet))
                || world.strikes(Hazard.PACKET_LOSS)) {
            world.log(path.port(), "loses a packet with PSN %d", packet.psn(), 0);
        } else {
            world.hardwareAfter(arrivalNs - world.nowNs(), () -> {
                SimQueuePair queuePair = to.device().queuePair(path.attributes().remoteNumber());
                if (queuePair != null && to.carriesTraffic()) {
                    queuePair.arrive(path, to, packet);
                }
            });
        }
        return arrivalNs;
    }

    /** Returns the port that an IP address belongs to, or null. */
    @Nullable
    Port portOf(InetAddress address) {
        for (Port port : ports) {
            if (!port.device().isRemoved() && port.has(address)) {
                return port;
            }
        }
        return null;
    }

    static boolean connected(Port from, Port to) {
        return from.carriesTraffic()
                && from.device().machine().reaches(to.device().machine(), Machine.Traffic.RDMA);
    }

    /** A message is cut into packets of the path's MTU. */
    private static int largestPayload(Path path, Packet packet) {
        return Math.min(payload(packet), path.attributes().mtu());
    }

    private static int payload(Packet packet) {
        return switch (packet) {
            case Packet.Send send -> send.bytes().length;
            case Packet.Write write -> write.bytes().length;
            case Packet.Response response -> response.bytes().get().length;
            default -> 0;
        };
    }

    private @Nullable Port destination(Path path) {
        Transition.Route route = path.route();
        Port.Slot source = path.source();
        if (source != null && !source.equals(path.port().slot(route.gidIndex()))) {
            return null;
        }
        for (Port port : ports) {
            if (!port.device().isRemoved()
                    && port.isInfiniband() == path.port().isInfiniband()
                    && (!port.isInfiniband() || port.lid() == route.remoteLid())
                    && (source == null ? !port.info().grhRequired() : port.answersTo(route.remoteGid(), source))) {
                return port;
            }
        }
        return null;
    }
}
