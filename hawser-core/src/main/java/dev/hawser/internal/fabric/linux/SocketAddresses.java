package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.linux.Abi.SockaddrIn;
import dev.hawser.internal.fabric.linux.Abi.SockaddrIn6;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;

/** Converts between {@link InetSocketAddress} and {@code sockaddr}. */
final class SocketAddresses {
    /** Room for an address of either family. */
    static final int BYTES = SockaddrIn6.SIZE;

    private SocketAddresses() {}

    static int family(InetSocketAddress address) throws FabricException {
        if (address.isUnresolved()) {
            throw new FabricException("socket", Errno.EINVAL, address.getHostString() + " is not resolved");
        }
        return address.getAddress() instanceof Inet6Address ? Abi.AF_INET6 : Abi.AF_INET;
    }

    /** Fills a {@code sockaddr} and returns its size. */
    static int write(InetSocketAddress address, long sockaddr) {
        if (address.getAddress() instanceof Inet6Address ip) {
            SockaddrIn6.FAMILY.set(sockaddr, Abi.AF_INET6);
            SockaddrIn6.PORT.set(sockaddr, Raw.swap16(address.getPort()));
            SockaddrIn6.ADDRESS.set(sockaddr, ip.getAddress());
            SockaddrIn6.SCOPE_ID.set(sockaddr, ip.getScopeId());
            return SockaddrIn6.SIZE;
        }
        SockaddrIn.FAMILY.set(sockaddr, Abi.AF_INET);
        SockaddrIn.PORT.set(sockaddr, Raw.swap16(address.getPort()));
        SockaddrIn.ADDRESS.set(sockaddr, address.getAddress().getAddress());
        return SockaddrIn.SIZE;
    }

    static InetSocketAddress read(long sockaddr) {
        try {
            if (SockaddrIn.FAMILY.get(sockaddr) == Abi.AF_INET) {
                return new InetSocketAddress(
                        InetAddress.getByAddress(SockaddrIn.ADDRESS.get(sockaddr)),
                        Raw.swap16(SockaddrIn.PORT.get(sockaddr)));
            }
            byte[] bytes = SockaddrIn6.ADDRESS.get(sockaddr);
            int scope = SockaddrIn6.SCOPE_ID.get(sockaddr);
            // InetAddress.getByAddress turns an IPv4-mapped address into IPv4.
            InetAddress ip =
                    scope == 0 ? InetAddress.getByAddress(bytes) : Inet6Address.getByAddress(null, bytes, scope);
            return new InetSocketAddress(ip, Raw.swap16(SockaddrIn6.PORT.get(sockaddr)));
        } catch (UnknownHostException e) {
            throw new AssertionError("4 or 16 bytes are always an address", e);
        }
    }
}
