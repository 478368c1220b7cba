package dev.hawser.interop.ceph;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.hawser.spi.verbs.Text;
import dev.hawser.spi.verbs.WireQueuePair;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.ProtocolException;
import java.util.HexFormat;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The text record in which one end describes its queue pair. The fields are hexadecimal, and the GID's bytes are in
 * their natural order. The numbers are queue pair numbers.
 *
 * <pre>
 *  lid (4) : number (8) : psn (8) : peer's number (8) : gid (32) NUL
 * </pre>
 */
record HandshakeRecord(WireQueuePair.Address address, int peerNumber) {
    static final int BYTES = 65;

    /** The path MTU, which Ceph's protocol fixes. */
    static final int MTU = 1024;

    private static final String IPV4_PREFIX = "00000000000000000000ffff";

    private static final Pattern SHAPE = Pattern.compile(
            "(\\p{XDigit}{4}):00(\\p{XDigit}{6}):00(\\p{XDigit}{6}):00(\\p{XDigit}{6}):(\\p{XDigit}{32})\0");

    /**
     * Parses the bytes of one read, which must be exactly one record. Ceph also writes and reads a record in one piece.
     */
    static HandshakeRecord parse(byte[] read) throws ProtocolException {
        String text = new String(read, US_ASCII);
        Matcher fields = SHAPE.matcher(text);
        if (!fields.matches()) {
            String fault = read.length == BYTES
                    ? "is malformed"
                    : read.length < BYTES ? "is split or cut short" : "has more after it";
            throw new ProtocolException("its handshake record " + fault + ": '" + Text.printable(text) + "'");
        }
        InetAddress gid = InetAddress.ofLiteral(fields.group(5).replaceAll("(.{4})(?!$)", "$1:"));
        if (gid.isAnyLocalAddress() || gid.isMulticastAddress()) {
            throw new ProtocolException("its GID " + gid.getHostAddress() + " is not that of a port");
        }
        return new HandshakeRecord(
                new WireQueuePair.Address(
                        HexFormat.fromHexDigits(fields.group(1)),
                        HexFormat.fromHexDigits(fields.group(2)),
                        HexFormat.fromHexDigits(fields.group(3)),
                        gid),
                HexFormat.fromHexDigits(fields.group(4)));
    }

    byte[] toBytes() {
        String gid = (address.gid() instanceof Inet4Address ? IPV4_PREFIX : "")
                + HexFormat.of().formatHex(address.gid().getAddress());
        return "%04x:%08x:%08x:%08x:%s\0"
                .formatted(address.lid(), address.number(), address.psn(), peerNumber, gid)
                .getBytes(US_ASCII);
    }
}
