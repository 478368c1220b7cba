package dev.hawser.internal.fabric;

/**
 * What a device is, and its limits.
 *
 * @param iwarp whether its queue pairs can be connected only through RDMA-CM
 * @param maxReadsServed RDMA READs that a queue pair can serve at once
 * @param maxReadsIssued RDMA READs that a queue pair can have outstanding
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
        int completionVectors) {}
