package dev.hawser.internal.fabric;

/**
 * What a device is, and its limits.
 *
 * @param iwarp whether its queue pairs can be connected only through RDMA-CM
 * @param maxReadsServed RDMA READs that a queue pair can serve at once
 * @param maxReadsIssued RDMA READs that a queue pair can have outstanding
 * @param numaNode the NUMA node that it is attached to, or -1
 * @param windows whether it has type 2 memory windows, and its library has the calls for them
 * @param onDemandPaging whether it has implicit on-demand paging, for sends and receives on reliable connections
 * @param software whether it is rxe or siw. There, closing a region or a window does not wait for a remote access that
 *     has begun, so only destroying the queue pair fences the peer.
 */
public record DeviceInfo(
        String name,
        boolean iwarp,
        int ports,
        int maxQueueDepth,
        int maxScatterEntries,
        int maxCompletions,
        int maxReadsServed,
        int maxReadsIssued,
        int completionVectors,
        int numaNode,
        boolean windows,
        boolean onDemandPaging,
        boolean software) {}
