package dev.hawser;

/** How queue pairs are connected. RDMA-CM is used if either end asks for it. */
public enum SetupMode {
    /** Hawser chooses, and a later release may choose otherwise. Today it is direct, except on iWARP. */
    AUTO,
    /**
     * The ends exchange their queue pairs' addresses over TCP, which needs neither librdmacm nor IPoIB. Not on iWARP.
     */
    DIRECT,
    /** Through the kernel's RDMA connection manager, which also finds the route. */
    CM
}
