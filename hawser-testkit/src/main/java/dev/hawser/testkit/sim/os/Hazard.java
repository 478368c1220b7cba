package dev.hawser.testkit.sim.os;

/** Mischief that strikes at a rate. None of it breaks a promise of the fabric, so none of it excuses a lost message. */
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
    /** RDMA-CM on InfiniBand or RoCE leaves out ESTABLISHED or DISCONNECTED, or says UNREACHABLE for the former. */
    LOST_CM_EVENT,
    /** An asynchronous event, a connect request or a final event of RDMA-CM comes a second time. */
    REPEATED_EVENT
}
