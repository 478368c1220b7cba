package dev.hawser;

import java.util.Optional;

/**
 * What carries a connection's data, at one moment. Immutable: ask again to see a failover.
 *
 * @param rdma whether it is RDMA rather than TCP
 * @param detail the device, port, GID and MTU in use, or the TCP addresses, for people
 * @param fallbackReason why it is not RDMA; empty if it is
 */
public record Transport(boolean rdma, String detail, Optional<String> fallbackReason) {
    @Override
    public String toString() {
        return (rdma ? "rdma (" : "tcp (") + fallbackReason.orElse(detail) + ")";
    }
}
