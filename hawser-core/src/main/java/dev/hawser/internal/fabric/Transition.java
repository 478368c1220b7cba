package dev.hawser.internal.fabric;

/** A step of a queue pair's state machine, with every attribute that the step sets. */
public sealed interface Transition {
    /** RESET to INIT. {@code access} is a sum of {@link AccessFlags}. */
    record Init(int port, int partitionIndex, int access) implements Transition {}

    /** INIT to RTR. {@code mtu} is in bytes, and {@code rnrTimer} is InfiniBand's 5-bit code. */
    record ReadyToReceive(Route route, int mtu, int remoteNumber, int remotePsn, int readsServed, int rnrTimer)
            implements Transition {}

    /** RTR to RTS. The ACK timeout is 4.096 µs times two to the power of {@code ackTimeout}. */
    record ReadyToSend(int psn, int ackTimeout, int retryCount, int rnrRetryCount, int readsIssued)
            implements Transition {}

    /** Any state to ERROR. The device then transfers nothing more, and flushes what is posted. */
    record Fail() implements Transition {}

    /** An address vector. The fields from {@code remoteGid} on count only if {@code global}, which RoCE requires. */
    record Route(
            int port,
            int remoteLid,
            int serviceLevel,
            boolean global,
            Gid remoteGid,
            int gidIndex,
            int hopLimit,
            int trafficClass,
            int flowLabel) {}
}
