package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.GidEntry;
import dev.hawser.internal.fabric.PortInfo;

/** Where a queue pair attaches: a device's port, a GID and a partition. It is {@code exact} if that is known to have the address. */
public record LocalPort(Device device, PortInfo port, GidEntry gid, int partitionIndex, boolean exact) {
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
                + (device.pagesOnDemand() ? ", on-demand paging" : "");
    }
}
