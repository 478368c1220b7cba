package dev.hawser;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Objects;

/**
 * Names memory that a peer has exposed. It is valid on the one connection that it was made for, over any transport and
 * across a failover. The peer that exposed the memory decides what the key allows: changing a field gains nothing.
 * Immutable; keeping one does not keep its exposure alive.
 *
 * @param size the length of the range, whose offsets count from 0
 */
public record RemoteKey(long id, long size, Access access) {
    /** The length of {@link #toBytes}. */
    public static final int BYTES = 17;

    private static final List<Access> CODES = List.of(Access.READ, Access.WRITE, Access.READ_WRITE);

    /** Refuses a negative size. */
    public RemoteKey {
        Objects.requireNonNull(access, "access");
        if (size < 0) {
            throw new IllegalArgumentException("a remote key cannot have a size of " + size);
        }
    }

    /**
     * Reads what {@link #toBytes} wrote, at an offset of a message or of any other memory.
     *
     * @throws IllegalArgumentException if the bytes there are too few, or are not a key
     */
    public static RemoteKey from(MemorySegment bytes, long offset) {
        if (offset < 0 || bytes.byteSize() - offset < BYTES) {
            throw new IllegalArgumentException("a remote key takes " + BYTES + " bytes, which do not fit at offset "
                    + offset + " of " + bytes.byteSize());
        }
        ByteBuffer in = ByteBuffer.wrap(bytes.asSlice(offset, BYTES).toArray(ValueLayout.JAVA_BYTE))
                .order(ByteOrder.LITTLE_ENDIAN);
        int code = in.get();
        if (code < 1 || code > CODES.size()) {
            throw new IllegalArgumentException("these bytes are not a remote key: its access would be " + code);
        }
        return new RemoteKey(in.getLong(), in.getLong(), CODES.get(code - 1));
    }

    /** Returns the key as {@link #BYTES} bytes, to send in a message. */
    public byte[] toBytes() {
        return ByteBuffer.allocate(BYTES)
                .order(ByteOrder.LITTLE_ENDIAN)
                .put((byte) (CODES.indexOf(access) + 1))
                .putLong(id)
                .putLong(size)
                .array();
    }
}
