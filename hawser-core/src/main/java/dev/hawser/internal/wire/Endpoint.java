package dev.hawser.internal.wire;

import dev.hawser.internal.fabric.Gid;

/**
 * What one end must know of the other to connect a queue pair.
 *
 * @param global whether this end needs a global route header
 * @param receiveDepth the receives that it has posted, all small: the other end's first credits
 */
public record Endpoint(
        boolean infiniband, boolean global, int lid, int number, int psn, Gid gid, int mtu, int receiveDepth) {
    @Override
    public String toString() {
        return "queue pair " + number + " at " + (infiniband ? "LID " + lid : "GID " + gid);
    }
}
