package dev.hawser;

import java.util.Locale;
import java.util.Optional;

/**
 * What carries a connection's data, at one moment. Immutable: ask again to see a failover.
 *
 * @param detail the device, port, GID and MTU in use, or the TCP addresses, for people
 * @param fallbackReason why it is not RDMA; empty if it is
 */
public record Transport(Kind kind, String detail, Optional<String> fallbackReason, Protection protection) {
    /** What keeps others from reading and altering the data. Later releases may add kinds. */
    public enum Protection {
        /** Nothing does, though a secret may have admitted the peer. */
        NONE,
        /** AES-GCM, with keys from the {@link Option#SECRET}. */
        SECRET,
        /** AES-GCM, with keys from a TLS 1.3 handshake. */
        TLS,
        /** The ends asked for one of those, and instead share memory that only their own user can reach. */
        SAME_USER;

        /** Returns the name that JSON uses, such as {@code tls} or {@code same-user}. */
        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT).replace('_', '-');
        }
    }

    /** Creates one without protection. */
    public Transport(Kind kind, String detail, Optional<String> fallbackReason) {
        this(kind, detail, fallbackReason, Protection.NONE);
    }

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
        return kind + " (" + (kind == Kind.TCP ? fallbackReason.orElse(detail) : detail) + ")"
                + switch (protection) {
                    case NONE -> "";
                    case SECRET -> ", encrypted by the secret";
                    case TLS -> ", encrypted by TLS";
                    case SAME_USER -> ", private to one user";
                };
    }
}
