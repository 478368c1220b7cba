package dev.hawser.internal.wire;

import dev.hawser.internal.fabric.Gid;

/**
 * What one end must know of the other to connect a queue pair.
 *
 * @param global whether this end needs a global route header
 * @param receiveDepth how many receives this end has posted, all small. They are the other end's first credits.
 * @param reads how many RDMA READs this end can issue or serve at once; 0 on a queue pair for messages
 */
public record Endpoint(
        boolean infiniband,
        boolean iwarp,
        boolean global,
        int lid,
        int number,
        int psn,
        Gid gid,
        int mtu,
        int receiveDepth,
        int reads) {
    /** Returns the kind of network, which both ends must share. */
    public String network() {
        return infiniband ? "InfiniBand" : iwarp ? "Ethernet with iWARP" : "Ethernet with RoCE";
    }

    @Override
    public String toString() {
        return "queue pair " + number + (iwarp ? " on iWARP" : infiniband ? " at LID " + lid : " at GID " + gid);
    }
}
