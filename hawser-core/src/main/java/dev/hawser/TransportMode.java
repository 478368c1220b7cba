package dev.hawser;

/** Which transports a connection may use. */
public enum TransportMode {
    /** RDMA where it works, and TCP otherwise. */
    AUTO,
    /** RDMA, or a {@link HawserException.RdmaUnavailable} that says why not. */
    RDMA,
    /** TCP. The RDMA libraries are never loaded. */
    TCP
}
