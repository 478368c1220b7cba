package dev.hawser.internal.fabric;

import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;

/** A 128-bit global identifier; each half holds its eight bytes in network order. */
public record Gid(long prefix, long id) {
    private static final long IPV4_MAPPED = 0xffffL;

    /** Returns the GID that RoCE derives from an IP address. */
    public static Gid of(InetAddress address) {
        ByteBuffer bytes = ByteBuffer.wrap(address.getAddress());
        return bytes.remaining() == Integer.BYTES
                ? new Gid(0, IPV4_MAPPED << 32 | Integer.toUnsignedLong(bytes.getInt()))
                : new Gid(bytes.getLong(), bytes.getLong());
    }

    public boolean isIpv4() {
        return prefix == 0 && id >>> 32 == IPV4_MAPPED;
    }

    /** Returns the GID read as an IP address. */
    public InetAddress toAddress() {
        try {
            return InetAddress.getByAddress(
                    ByteBuffer.allocate(16).putLong(prefix).putLong(id).array());
        } catch (UnknownHostException e) {
            throw new AssertionError("16 bytes are always an address", e);
        }
    }

    @Override
    public String toString() {
        return (isIpv4() ? "::ffff:" : "") + toAddress().getHostAddress();
    }
}
