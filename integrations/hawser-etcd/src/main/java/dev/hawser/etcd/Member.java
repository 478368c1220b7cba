package dev.hawser.etcd;

import dev.hawser.Lease;
import java.util.List;

/**
 * Another node of the cluster, from when it was seen until it left. Immutable. The membership owns the lease.
 *
 * @param incarnation a random number chosen when the member joined, so it differs after a restart under the same name
 * @param addresses what it published, each as {@code host:port}
 * @param lease a lease on the local node. Attach to it, and expose under it, whatever is meant for this member. It
 *     needs no keep-alive, and is revoked when the member leaves.
 */
public record Member(String name, long incarnation, List<String> addresses, Lease lease) {
    /** Copies the addresses. */
    public Member {
        addresses = List.copyOf(addresses);
    }
}
