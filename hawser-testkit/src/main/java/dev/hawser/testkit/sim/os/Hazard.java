package dev.hawser.testkit.sim.os;

/**
 * A disturbance that occurs at random, at a set rate. Each stays within the fabric's contract, so the engine must lose
 * no message because of one.
 */
public enum Hazard {
    /** A packet, a completion or a wake-up takes up to 5 ms longer, so that events change order. */
    DELAY,
    /** A thread is descheduled for up to 100 µs inside a fabric call, while the hardware carries on. */
    STALL,
    /** An RDMA packet or its acknowledgement is dropped. */
    PACKET_LOSS,
    /** A TCP write arrives in pieces. */
    SPLIT,
    /** A read, a write or a poll does only part of what it could. */
    SHORT_COUNT,
    /** A flushed request gives no completion. */
    LOST_FLUSH,
    /**
     * RDMA-CM on InfiniBand or RoCE leaves out ESTABLISHED or DISCONNECTED, or reports UNREACHABLE in place
     * of ESTABLISHED.
     */
    LOST_CM_EVENT,
    /** An asynchronous event, a connect request or a final event of RDMA-CM comes a second time. */
    REPEATED_EVENT
}
