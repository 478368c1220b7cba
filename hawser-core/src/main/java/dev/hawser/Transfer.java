package dev.hawser;

import java.util.Objects;

/**
 * One read or write of a peer's memory, for {@link Connection#transfer}. Its length is that of {@code local}.
 * Immutable, and can be used again; it does not own the region.
 *
 * @param offset where it begins in the key's range
 */
public record Transfer(boolean isWrite, RemoteKey key, long offset, Region local) {
    /** Refuses a read into read-only memory. */
    public Transfer {
        Objects.requireNonNull(key, "key");
        if (local.segment().isReadOnly() && !isWrite) {
            throw new IllegalArgumentException("a read needs a destination that can be written");
        }
    }

    /** Describes a read that fills {@code into}. */
    public static Transfer read(RemoteKey key, long offset, Region into) {
        return new Transfer(false, key, offset, into);
    }

    /** Describes a write of all of {@code from}. */
    public static Transfer write(RemoteKey key, long offset, Region from) {
        return new Transfer(true, key, offset, from);
    }
}
