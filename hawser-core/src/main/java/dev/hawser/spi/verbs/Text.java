package dev.hawser.spi.verbs;

import dev.hawser.internal.loop.ErrorLog;
import dev.hawser.internal.text.Addresses;
import dev.hawser.internal.text.PeerText;
import dev.hawser.internal.text.Units;
import java.net.InetSocketAddress;

/** Parses and formats values as the rest of Hawser does. For any thread. */
public final class Text {
    private Text() {}

    /** Parses {@code host:port}. The result is unresolved if the host is a name; no host means the IPv6 wildcard. */
    public static InetSocketAddress parseAddress(String text) {
        return Addresses.parse(text);
    }

    /** Like {@link #parseAddress}, for an address to dial. */
    public static InetSocketAddress parsePeer(String text) {
        return Addresses.parsePeer(text);
    }

    public static String address(InetSocketAddress address) {
        return Addresses.format(address);
    }

    public static String size(long bytes) {
        return Units.size(bytes);
    }

    public static String time(long nanos) {
        return Units.time(nanos);
    }

    /** Makes text from a peer safe to show. */
    public static String printable(String text) {
        return PeerText.printable(text);
    }

    /** Like {@code toString}, but safe for an application's exception whose {@code toString} throws. */
    public static String describe(Throwable error) {
        return ErrorLog.describe(error);
    }
}
