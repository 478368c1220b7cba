package dev.hawser;

import java.net.InetSocketAddress;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.function.Predicate;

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

    /**
     * Like {@link #admit(InetSocketAddress, String)}, which it calls unless it is overridden.
     *
     * @param certificates the client's verified certificate and then its chain, or none
     */
    default boolean admit(InetSocketAddress address, String name, List<X509Certificate> certificates) {
        return admit(address, name);
    }

    /** Returns a filter that admits the clients whose verified certificate passes a test, and none without one. */
    static AcceptFilter byCertificate(Predicate<X509Certificate> test) {
        return new AcceptFilter() {
            @Override
            public boolean admit(InetSocketAddress address, String name) {
                return false;
            }

            @Override
            public boolean admit(InetSocketAddress address, String name, List<X509Certificate> certificates) {
                return !certificates.isEmpty() && test.test(certificates.getFirst());
            }
        };
    }
}
