package dev.hawser.netty;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.channels.UnresolvedAddressException;
import java.nio.channels.UnsupportedAddressTypeException;
import org.jspecify.annotations.Nullable;

/** Interprets the addresses that Netty's users give, in the same way as a socket does. */
final class SocketAddresses {
    private static final InetAddress ANY_IPV4 = InetAddress.ofLiteral("0.0.0.0");
    private static final InetAddress ANY_IPV6 = InetAddress.ofLiteral("::");

    private SocketAddresses() {}

    static InetSocketAddress resolved(SocketAddress address) {
        if (!(address instanceof InetSocketAddress inet)) {
            throw new UnsupportedAddressTypeException();
        }
        if (inet.isUnresolved()) {
            throw new UnresolvedAddressException();
        }
        return inet;
    }

    /** Maps the IPv4 and the IPv6 wildcard to {@code ::}, which listens on both IP versions. */
    static InetSocketAddress toListenOn(SocketAddress address) {
        InetSocketAddress local = resolved(address);
        return local.getAddress().isAnyLocalAddress() ? new InetSocketAddress(ANY_IPV6, local.getPort()) : local;
    }

    /** Maps a wildcard to the loopback address. */
    static InetSocketAddress toDial(SocketAddress address) {
        InetSocketAddress remote = resolved(address);
        return remote.getAddress().isAnyLocalAddress()
                ? new InetSocketAddress(InetAddress.getLoopbackAddress(), remote.getPort())
                : remote;
    }

    /** Returns the local address to bind before dialling, or null to let the system choose. */
    static @Nullable InetSocketAddress toDialFrom(@Nullable InetSocketAddress local, InetSocketAddress remote) {
        if (local == null || !local.getAddress().isAnyLocalAddress()) {
            return local;
        }
        InetAddress any = remote.getAddress() instanceof java.net.Inet4Address ? ANY_IPV4 : ANY_IPV6;
        return local.getPort() == 0 ? null : new InetSocketAddress(any, local.getPort());
    }
}
