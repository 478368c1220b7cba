package dev.hawser.internal.remote;

import dev.hawser.HawserException;
import dev.hawser.internal.rdma.LocalPort;
import dev.hawser.internal.rdma.Setup;
import dev.hawser.internal.wire.Violation;
import java.util.List;

/** What remote memory needs of its connection. */
public interface ConnectionServices {
    /** The local port and set-up of a rail whose RDMA path is up, for connecting another queue pair on that rail. */
    record RailEndpoint(int rail, LocalPort port, Setup setup) {}

    /** Returns an endpoint for each RDMA path that is up. */
    List<RailEndpoint> railEndpoints();

    /** Returns how many rails the connection has, up or not. */
    int railCount();

    /** Returns a number that a peer cannot predict. Any thread may call it. */
    long random();

    /**
     * Renews one of this node's leases. Returns its time to live in nanoseconds, or 0 if there is no such live lease.
     */
    long renew(long lease);

    /** Returns why the connection has ended. Valid once the connection is closing its children. */
    HawserException endReason();

    void onViolation(Violation violation);

    void crashed(Throwable error);
}
