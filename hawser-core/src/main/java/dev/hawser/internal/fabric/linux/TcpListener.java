package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.ListeningSocket;
import dev.hawser.internal.fabric.StreamSocket;
import java.net.Inet4Address;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/** A listening socket. */
final class TcpListener implements ListeningSocket, Descriptor {
    private final InetSocketAddress local;
    private int fd;

    private TcpListener(int fd, InetSocketAddress local) {
        this.fd = fd;
        this.local = local;
    }

    static TcpListener listen(InetSocketAddress local, int backlog, boolean shared) throws FabricException {
        int family = SocketAddresses.family(local);
        try {
            return listen(family, local, backlog, shared);
        } catch (FabricException e) {
            if (e.errno() != Errno.EAFNOSUPPORT || !local.getAddress().isAnyLocalAddress()) {
                throw e;
            }
            return listen(
                    Abi.AF_INET,
                    new InetSocketAddress(Inet4Address.ofLiteral("0.0.0.0"), local.getPort()),
                    backlog,
                    shared);
        }
    }

    private static TcpListener listen(int family, InetSocketAddress local, int backlog, boolean shared)
            throws FabricException {
        int fd = Sockets.create(family);
        try (Scratch scratch = new Scratch(0)) {
            Sockets.setOption(fd, Abi.SOL_SOCKET, Abi.SO_REUSEADDR, 1);
            if (shared) {
                Sockets.setOption(fd, Abi.SOL_SOCKET, Abi.SO_REUSEPORT, 1);
            }
            if (family == Abi.AF_INET6) {
                Sockets.setOption(fd, Abi.IPPROTO_IPV6, Abi.IPV6_V6ONLY, 0);
            }
            Sockets.bind(fd, local);
            scratch.checked(LibC.LISTEN, fd, backlog, 0);
            return new TcpListener(fd, Sockets.localAddress(fd));
        } catch (FabricException | RuntimeException | Error e) {
            LibC.CLOSE.call(fd);
            throw e;
        }
    }

    @Override
    public int fd() {
        return fd;
    }

    @Override
    public InetSocketAddress localAddress() {
        return local;
    }

    @Override
    public @Nullable StreamSocket accept() throws FabricException {
        if (fd == CLOSED) {
            throw Descriptor.closed("accept4");
        }
        try (Scratch scratch = new Scratch(SocketAddresses.BYTES + Integer.BYTES)) {
            long length = scratch.address + SocketAddresses.BYTES;
            Raw.INT.set(length, SocketAddresses.BYTES);
            int accepted = (int) scratch.call(LibC.ACCEPT4, fd, scratch.address, length, Sockets.FLAGS);
            if (accepted >= 0) {
                return TcpSocket.adopt(accepted, SocketAddresses.read(scratch.address));
            }
            if (scratch.wouldBlock() || concernsOnlyThatPeer(scratch.errno())) {
                return null;
            }
            throw scratch.failure(LibC.ACCEPT4);
        }
    }

    /** See accept(2): Linux reports a new connection's pending network error as accept's own. */
    private static boolean concernsOnlyThatPeer(int errno) {
        return switch (errno) {
            case Errno.ECONNABORTED, Errno.ENETDOWN, Errno.ENETUNREACH, Errno.EHOSTUNREACH -> true;
            default -> false;
        };
    }

    @Override
    public void close() {
        if (fd != CLOSED) {
            LibC.CLOSE.call(fd); // Linux frees the descriptor whatever close returns.
            fd = CLOSED;
        }
    }
}
