package dev.hawser;

import java.net.InetSocketAddress;

/**
 * Decides on each client of a listener, after it has proved any secret and before any RDMA resource is spent on it. A
 * listener calls it on its own loop, for one client at a time.
 */
@FunctionalInterface
public interface AcceptFilter {
    /**
     * Returns whether to admit a client. It runs on a loop thread and must not block. An exception refuses the client.
     *
     * @param name the {@link Option#NAME} that the client gave
     */
    boolean admit(InetSocketAddress address, String name);
}
