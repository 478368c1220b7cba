package dev.hawser.testkit.sim.rdma;

import dev.hawser.internal.fabric.Transition;
import org.jspecify.annotations.Nullable;

/**
 * Where a connected queue pair's packets go.
 *
 * @param source the GID table entry that the route named when it was set, or null without a global route header
 */
record Path(Port port, int partitionKey, Transition.ReadyToReceive attributes, Port.@Nullable Slot source) {
    private static final int FULL_MEMBER = 0x8000;

    Transition.Route route() {
        return attributes.route();
    }

    /** Returns whether a queue pair on this path takes packets that were sent on the other. */
    boolean accepts(Path sender, Port arrivedAt) {
        return port == arrivedAt
                && ((partitionKey ^ sender.partitionKey) & ~FULL_MEMBER) == 0
                && ((partitionKey | sender.partitionKey) & FULL_MEMBER) != 0
                && (port.isInfiniband()
                        ? route().remoteLid() == sender.port.lid()
                        : sender.source != null
                                && route().remoteGid()
                                        .equals(sender.source.entry().gid()));
    }
}
