package dev.hawser.testkit.sim.rdma;

/**
 * An entry of a completion queue.
 *
 * @param slots how many slots of its work queue become free when it is polled: its own, and earlier unsignalled ones
 */
record Completion(WorkQueue queue, long workId, int status, int byteLength, int slots) {}
