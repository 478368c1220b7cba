package dev.hawser;

import java.net.InetSocketAddress;

/**
 * Decides whether to admit each client of a listener, after the client has proved that it has any required secret
 * and before any RDMA resource is spent on it. A listener calls the filter on the listener's loop, for one client at
 * a time.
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
