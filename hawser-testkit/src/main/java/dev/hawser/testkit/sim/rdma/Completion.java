package dev.hawser.testkit.sim.rdma;

/** @param slots how many slots of its work queue are free once it is polled: its own, and earlier unsignalled ones */
record Completion(WorkQueue queue, long workId, int status, int byteLength, int slots) {}
