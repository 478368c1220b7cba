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
    LOCAL_SLEEPING("shm"),
    /** The same, with Hawser's default: a short spin before it sleeps. */
    LOCAL_ADAPTIVE("shm");

    /** Hawser's option for it. */
    final String transport;

    Medium(String transport) {
        this.transport = transport;
    }

    boolean isLocal() {
        return transport.equals("shm");
    }

    /** Returns Hawser's option {@code wait}. The other contenders spin only if Hawser never sleeps. */
    String waitMode(Site site) {
        return switch (this) {
            case RDMA, TCP -> site.spin() ? "spin" : "sleep";
            case LOCAL -> "spin";
            case TCP_SLEEPING, LOCAL_SLEEPING -> "sleep";
            case LOCAL_ADAPTIVE -> "adaptive";
        };
    }
}
