package dev.hawser;

import java.util.Locale;
import java.util.Optional;

/**
 * What carries a connection's data, at one moment. Immutable: ask again to see a failover.
 *
 * @param detail the device, port, GID and MTU in use, or the TCP addresses, for people
 * @param fallbackReason why it is not RDMA; empty if it is
 */
public record Transport(Kind kind, String detail, Optional<String> fallbackReason) {
    /** The transports, best first. Later releases may add kinds. */
    public enum Kind {
        /** Shared memory, between processes on one host. */
        SHM,
        RDMA,
        TCP;

        /** Returns the name that options, meters and JSON use: {@code shm}, {@code rdma} or {@code tcp}. */
        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** Returns whether the kind is {@link Kind#RDMA}. */
    public boolean rdma() {
        return kind == Kind.RDMA;
    }

    @Override
    public String toString() {
        return kind + " (" + (kind == Kind.TCP ? fallbackReason.orElse(detail) : detail) + ")";
    }
}
