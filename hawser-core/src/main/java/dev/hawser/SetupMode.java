package dev.hawser;

/** How queue pairs are connected. RDMA-CM is used if either end asks for it, and always on iWARP. */
public enum SetupMode {
    /** Hawser chooses, and a later release may choose otherwise. Today it is the same as {@link #DIRECT}. */
    AUTO,
    /** The ends exchange their queue pairs' addresses over TCP, which needs neither librdmacm nor IPoIB. */
    DIRECT,
    /** Through the kernel's RDMA connection manager, which also finds the route. */
    CM
}
