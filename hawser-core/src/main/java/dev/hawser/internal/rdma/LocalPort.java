package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.GidEntry;
import dev.hawser.internal.fabric.PortInfo;

/**
 * Where a queue pair attaches: a device's port, a GID and a partition.
 *
 * @param exact whether the port is known to have the local IP address, as opposed to being a guess
 * @param mtuCeiling the largest MTU that the network path to the peer is thought to carry
 */
public record LocalPort(Device device, PortInfo port, GidEntry gid, int partitionIndex, boolean exact, int mtuCeiling) {
    static final int MAX_MTU = 4096;

    public LocalPort withMtuCeiling(int bytes) {
        return new LocalPort(device, port, gid, partitionIndex, exact, bytes);
    }

    /** Returns what the operator should check when no traffic from this port reaches the peer. */
    public String advice() {
        if (port.infiniband()) {
            return "check that both InfiniBand ports are in one subnet and one partition, and that one is a full member of it";
        }
        return "check that the network passes RDMA ("
                + (device.info().iwarp() ? "iWARP takes a free TCP port)" : "RoCE v2 is UDP port 4791)");
    }

    int mtu() {
        return Math.min(port.mtu(), mtuCeiling);
    }

    @Override
    public String toString() {
        String address = port.infiniband()
                ? "LID " + port.lid()
                : switch (gid.type()) {
                    case ROCE_V2 -> "RoCE v2 GID " + gid.index() + " " + gid.gid();
                    case ROCE_V1 -> "RoCE v1 GID " + gid.index() + " " + gid.gid();
                    case INFINIBAND -> device.info().iwarp() ? "iWARP" : "GID " + gid.index() + " " + gid.gid();
                };
        return device.info().name() + " port " + port.number() + ", " + address
                + (mtu() < port.mtu() ? ", MTU limited to " + mtu() : "")
                + (device.pagesOnDemand() ? ", on-demand paging" : "");
    }
}
