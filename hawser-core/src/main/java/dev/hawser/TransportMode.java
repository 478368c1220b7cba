package dev.hawser;

/** Which transports a connection may use. */
public enum TransportMode {
    /** Shared memory on one host, RDMA where it works, and TCP otherwise. */
    AUTO,
    /** RDMA, or a {@link HawserException.RdmaUnavailable} that says why not. */
    RDMA,
    /** TCP. The RDMA libraries are never loaded. */
    TCP,
    /** Shared memory, or a {@link HawserException.Refused} that says why not. The RDMA libraries are never loaded. */
    SHM;

    /** Returns whether this mode may use RDMA. */
    public boolean allowsRdma() {
        return this == AUTO || this == RDMA;
    }
}
