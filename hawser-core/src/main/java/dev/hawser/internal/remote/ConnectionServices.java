package dev.hawser.internal.remote;

import dev.hawser.HawserException;
import dev.hawser.internal.rdma.LocalPort;
import dev.hawser.internal.rdma.Setup;
import dev.hawser.internal.wire.Violation;
import java.util.List;

/** What remote memory needs of its connection. */
public interface ConnectionServices {
    /** Where a further queue pair can go beside an RDMA path, and how it is connected. */
    record RailEndpoint(int rail, LocalPort port, Setup setup) {}

    /** Returns one for each RDMA path that is up. */
    List<RailEndpoint> railEndpoints();

    /** Returns a number that a peer cannot predict. Any thread may ask. */
    long random();

    /** Keeps one of this node's leases alive, and returns its time to live in nanoseconds, or 0. */
    long renew(long lease);

    /** Returns why the connection has ended, once it is closing its children. */
    HawserException endReason();

    void onViolation(Violation violation);

    void crashed(Throwable error);
}
