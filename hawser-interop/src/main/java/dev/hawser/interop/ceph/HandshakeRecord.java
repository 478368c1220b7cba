package dev.hawser.interop.ceph;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.hawser.internal.fabric.Gid;
import dev.hawser.internal.text.PeerText;
import dev.hawser.internal.wire.Endpoint;
import dev.hawser.internal.wire.Violation;
import java.util.HexFormat;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What one end says of its queue pair, in hex, with the GID's bytes in their natural order.
 *
 * <pre>
 *  lid (4) : number (8) : psn (8) : peer's number (8) : gid (32) NUL
 * </pre>
 */
record HandshakeRecord(int lid, int number, int psn, int peerNumber, Gid gid) {
    static final int BYTES = 65;

    /** The wire fixes it. */
    static final int MTU = 1024;

    private static final Pattern SHAPE = Pattern.compile(
            "(\\p{XDigit}{4}):00(\\p{XDigit}{6}):00(\\p{XDigit}{6}):00(\\p{XDigit}{6}):(\\p{XDigit}{16})(\\p{XDigit}{16})\0");

    static HandshakeRecord of(Endpoint own, int peerNumber) {
        return new HandshakeRecord(own.lid(), own.number(), own.psn(), peerNumber, own.gid());
    }

    /** Ceph writes a record in one piece and reads it in one, and so does this. */
    static HandshakeRecord parse(byte[] read) throws Violation {
        String text = new String(read, US_ASCII);
        Matcher fields = SHAPE.matcher(text);
        if (!fields.matches()) {
            String fault = read.length == BYTES
                    ? "is malformed"
                    : read.length < BYTES ? "is split or cut short" : "has more after it";
            throw new Violation("its handshake record " + fault + ": '" + PeerText.printable(text) + "'");
        }
        Gid gid =
                new Gid(HexFormat.fromHexDigitsToLong(fields.group(5)), HexFormat.fromHexDigitsToLong(fields.group(6)));
        if (gid.toAddress().isAnyLocalAddress() || gid.toAddress().isMulticastAddress()) {
            throw new Violation("its GID " + gid + " is not that of a port");
        }
        return new HandshakeRecord(
                HexFormat.fromHexDigits(fields.group(1)),
                HexFormat.fromHexDigits(fields.group(2)),
                HexFormat.fromHexDigits(fields.group(3)),
                HexFormat.fromHexDigits(fields.group(4)),
                gid);
    }

    byte[] toBytes() {
        return "%04x:%08x:%08x:%08x:%016x%016x\0"
                .formatted(lid, number, psn, peerNumber, gid.prefix(), gid.id())
                .getBytes(US_ASCII);
    }

    /** The record does not say what kind of network it is from. */
    Endpoint toEndpoint(boolean infiniband) {
        return new Endpoint(infiniband, false, true, lid, number, psn, gid, MTU, 0, 0);
    }
}
