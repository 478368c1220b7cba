package dev.hawser.internal.text;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads and writes IP addresses, with no name lookup. */
public final class Addresses {
    private static final Pattern HOST_PORT = Pattern.compile("(\\[[^\\[\\]]+]|[^:\\[\\]/\\s]*):([0-9]{1,5})");
    private static final Pattern DOTTED_QUAD = Pattern.compile("[0-9]+(\\.[0-9]+){3}");
    private static final Pattern ZERO_RUN = Pattern.compile("(^|:)0(:0)+(:|$)");

    private Addresses() {}

    /** Reads {@code host:port}. The result is unresolved if the host is a name; no host means the IPv6 wildcard. */
    public static InetSocketAddress parse(String text) {
        Matcher parts = HOST_PORT.matcher(text.strip());
        if (parts.matches() && Integer.parseInt(parts.group(2)) <= 0xffff) {
            String host = parts.group(1).isEmpty() ? "::" : parts.group(1);
            int port = Integer.parseInt(parts.group(2));
            Optional<InetAddress> literal = literal(host);
            if (literal.isPresent()) {
                return new InetSocketAddress(literal.get(), port);
            }
            if (!host.startsWith("[") && !host.matches("[0-9.]+")) {
                return InetSocketAddress.createUnresolved(host, port);
            }
        }
        throw new IllegalArgumentException(
                "'" + text + "' is not an address: write HOST:PORT, or [IPV6]:PORT, with a port up to 65535");
    }

    /** Like {@link #parse}, for an address to dial. */
    public static InetSocketAddress parsePeer(String text) {
        InetSocketAddress address = parse(text);
        if (address.getPort() == 0 || text.strip().startsWith(":")) {
            throw new IllegalArgumentException(
                    "'" + text + "' cannot be dialled: it needs a host, and a port other than 0");
        }
        return address;
    }

    /** Returns the address, if it can be dialled. */
    public static InetSocketAddress checkPeer(InetSocketAddress address) {
        if (address.getPort() == 0) {
            throw new IllegalArgumentException(
                    "'" + format(address) + "' cannot be dialled: it needs a port other than 0");
        }
        return address;
    }

    /** Reads an IPv4 address of four parts, or an IPv6 address with or without brackets. */
    public static Optional<InetAddress> literal(String text) {
        if (!text.contains(":") && !DOTTED_QUAD.matcher(text).matches()) {
            return Optional.empty();
        }
        try {
            return Optional.of(InetAddress.ofLiteral(text));
        } catch (IllegalArgumentException _) {
            return Optional.empty();
        }
    }

    /** Reads addresses with commas between them. Empty text is an empty list. */
    public static Optional<List<InetAddress>> literals(String text) {
        List<Optional<InetAddress>> all = text.isEmpty()
                ? List.of()
                : Arrays.stream(text.split(",", -1))
                        .map(part -> literal(part.strip()))
                        .toList();
        return all.contains(Optional.empty())
                ? Optional.empty()
                : Optional.of(all.stream().map(Optional::orElseThrow).toList());
    }

    /** Writes an address so that {@link #parse} reads it back. */
    public static String format(InetSocketAddress address) {
        String host = address.isUnresolved() ? address.getHostString() : format(address.getAddress());
        return (host.contains(":") ? "[" + host + "]" : host) + ":" + address.getPort();
    }

    public static String format(InetAddress address) {
        return ZERO_RUN.matcher(address.getHostAddress()).replaceFirst("::");
    }
}
