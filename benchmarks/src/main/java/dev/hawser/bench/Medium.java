package dev.hawser.bench;

/** What is to carry a JVM contender's data. */
enum Medium {
    RDMA("auto"),
    TCP("tcp"),
    /** TCP between processes that sleep, even where the others spin. */
    TCP_SLEEPING("tcp"),
    /** Something between two processes of one host, which spin. */
    LOCAL("shm"),
    /** The same, between processes that sleep. */
    LOCAL_SLEEPING("shm");

    /** Hawser's option for it. */
    final String transport;

    Medium(String transport) {
        this.transport = transport;
    }

    boolean isLocal() {
        return this == LOCAL || this == LOCAL_SLEEPING;
    }

    boolean spins(Site site) {
        return isLocal() ? this == LOCAL : this != TCP_SLEEPING && site.spin();
    }
}
