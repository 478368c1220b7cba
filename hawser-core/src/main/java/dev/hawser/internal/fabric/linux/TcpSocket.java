package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.OpenFile;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.fabric.linux.Abi.Iovec;
import dev.hawser.internal.fabric.linux.Abi.Msghdr;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A connected or connecting socket. */
final class TcpSocket implements StreamSocket, Descriptor {
    private static final int HEAD = Msghdr.SIZE;
    private static final int BODY = HEAD + Iovec.SIZE;

    private final InetSocketAddress remote;
    /** A msghdr and its two iovecs. */
    private final Scratch scratch;

    private int fd;

    private TcpSocket(int fd, InetSocketAddress remote) throws FabricException {
        this.fd = fd;
        this.remote = remote;
        scratch = new Scratch(BODY + Iovec.SIZE);
        Msghdr.IOV.set(scratch.address, scratch.address + HEAD);
        Msghdr.IOVLEN.set(scratch.address, 2);
    }

    /** Takes over the descriptor, even if it throws. */
    static TcpSocket adopt(int fd, InetSocketAddress remote) throws FabricException {
        try {
            Sockets.setOption(fd, Abi.IPPROTO_TCP, Abi.TCP_NODELAY, 1);
            return new TcpSocket(fd, remote);
        } catch (FabricException | RuntimeException | Error e) {
            LibC.CLOSE.call(fd);
            throw e;
        }
    }

    static TcpSocket connect(InetSocketAddress remote, @Nullable InetSocketAddress from) throws FabricException {
        int family = SocketAddresses.family(remote);
        if (from != null && SocketAddresses.family(from) != family) {
            throw new FabricException(
                    "connect",
                    Errno.EAFNOSUPPORT,
                    "the local address " + from.getAddress().getHostAddress()
                            + " and the peer's are of different IP versions");
        }
        TcpSocket socket = adopt(Sockets.create(family), remote);
        try (Scratch target = new Scratch(SocketAddresses.BYTES)) {
            if (from != null) {
                // Leaves the choice of port to connect, which can reuse one that talks to another peer.
                Sockets.setOption(socket.fd, Abi.IPPROTO_IP, Abi.IP_BIND_ADDRESS_NO_PORT, 1);
                if (from.getPort() != 0) {
                    Sockets.setOption(socket.fd, Abi.SOL_SOCKET, Abi.SO_REUSEADDR, 1);
                }
                Sockets.bind(socket.fd, from);
            }
            int size = SocketAddresses.write(remote, target.address);
            if ((int) target.call(LibC.CONNECT, socket.fd, target.address, size, 0) < 0
                    && target.errno() != Errno.EINPROGRESS) {
                throw target.failure(LibC.CONNECT);
            }
            return socket;
        } catch (FabricException | RuntimeException | Error e) {
            socket.close();
            throw e;
        }
    }

    @Override
    public int fd() {
        return fd;
    }

    @Override
    public void finishConnect() throws FabricException {
        int error = Sockets.option(openFd("connect"), Abi.SOL_SOCKET, Abi.SO_ERROR);
        if (error != 0) {
            throw new FabricException("connect", error);
        }
        // Dialling an unused local port can pick that very port as the source, and TCP then connects to itself.
        if (localAddress().equals(remote)) {
            throw new FabricException("connect", Errno.ECONNREFUSED);
        }
    }

    @Override
    public InetSocketAddress localAddress() throws FabricException {
        return Sockets.localAddress(openFd("getsockname"));
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return remote;
    }

    @Override
    public int read(MemorySegment into, long offset, int length) throws FabricException {
        if (into.isReadOnly()) {
            throw new IllegalArgumentException("cannot read into a read-only segment");
        }
        long address = addressOf(into, offset, length);
        int count = scratch.io(LibC.RECV, openFd("recv"), address, length, 0, into, MemorySegment.NULL);
        return count == 0 && length > 0 ? -1 : transferred(LibC.RECV, count);
    }

    @Override
    public int write(MemorySegment from, long offset, int length) throws FabricException {
        long address = addressOf(from, offset, length);
        return transferred(
                LibC.SEND,
                scratch.io(LibC.SEND, openFd("send"), address, length, Abi.MSG_NOSIGNAL, from, MemorySegment.NULL));
    }

    @Override
    public int write(
            MemorySegment head, long headOffset, int headLength, MemorySegment body, long bodyOffset, int bodyLength)
            throws FabricException {
        int socket = openFd("sendmsg");
        long message = scratch.address;
        Iovec.BASE.set(message + HEAD, addressOf(head, headOffset, headLength));
        Iovec.LEN.set(message + HEAD, headLength);
        Iovec.BASE.set(message + BODY, addressOf(body, bodyOffset, bodyLength));
        Iovec.LEN.set(message + BODY, bodyLength);
        return transferred(LibC.SENDMSG, scratch.io(LibC.SENDMSG, socket, message, Abi.MSG_NOSIGNAL, 0, head, body));
    }

    @Override
    public int write(List<MemorySegment> parts) throws FabricException {
        int socket = openFd("sendmsg");
        try (Scratch message = new Scratch(HEAD + (long) parts.size() * Iovec.SIZE)) {
            long iovec = message.address + HEAD;
            Msghdr.IOV.set(message.address, iovec);
            Msghdr.IOVLEN.set(message.address, parts.size());
            for (MemorySegment part : parts) {
                Iovec.BASE.set(iovec, part.address());
                Iovec.LEN.set(iovec, part.byteSize());
                iovec += Iovec.SIZE;
            }
            return transferred(LibC.SENDMSG, scratch.io(LibC.SENDMSG, socket, message.address, Abi.MSG_NOSIGNAL, 0));
        } finally {
            Reference.reachabilityFence(parts);
        }
    }

    /** {@code sendfile} has no flag against SIGPIPE, but the JVM ignores that signal. */
    @Override
    public int write(MemorySegment head, int headLength, OpenFile file, long position, int length)
            throws FabricException {
        int socket = openFd("sendfile");
        if (headLength > 0) {
            long address = addressOf(head, 0, headLength);
            int flags = Abi.MSG_NOSIGNAL | Abi.MSG_MORE;
            int written = transferred(
                    LibC.SEND, scratch.io(LibC.SEND, socket, address, headLength, flags, head, MemorySegment.NULL));
            if (written < headLength) {
                return written;
            }
        }
        int count = ((LinuxFile) file).sendTo(socket, position, length, scratch, scratch.address + BODY);
        return headLength + transferred(LibC.SENDFILE, count);
    }

    @Override
    public void setLowWaterMark(int bytes) throws FabricException {
        Sockets.setOption(openFd("setsockopt"), Abi.SOL_SOCKET, Abi.SO_RCVLOWAT, bytes);
    }

    @Override
    public void shutdownOutput() throws FabricException {
        scratch.checked(LibC.SHUTDOWN, openFd("shutdown"), Abi.SHUT_WR, 0);
    }

    /** A {@code struct linger} is two ints: {@code l_onoff} is set to 1, and {@code l_linger} stays 0. */
    @Override
    public void resetOnClose() throws FabricException {
        try (Scratch linger = new Scratch(2L * Integer.BYTES)) {
            Raw.INT.set(linger.address, 1);
            linger.checked(
                    LibC.SETSOCKOPT,
                    openFd("setsockopt"),
                    Abi.SOL_SOCKET,
                    Abi.SO_LINGER,
                    linger.address,
                    2L * Integer.BYTES);
        }
    }

    @Override
    public void keepAlive() throws FabricException {
        Sockets.setOption(openFd("setsockopt"), Abi.SOL_SOCKET, Abi.SO_KEEPALIVE, 1);
    }

    private static long addressOf(MemorySegment segment, long offset, int length) {
        return segment.address() + Objects.checkFromIndexSize(offset, length, segment.byteSize());
    }

    private int transferred(NativeFunction function, int count) throws FabricException {
        if (count >= 0) {
            return count;
        }
        if (scratch.wouldBlock()) {
            return 0;
        }
        throw scratch.failure(function);
    }

    private int openFd(String call) throws FabricException {
        if (fd == CLOSED) {
            throw Descriptor.closed(call);
        }
        return fd;
    }

    @Override
    public void close() {
        if (fd != CLOSED) {
            LibC.CLOSE.call(fd); // Linux frees the descriptor whatever close returns.
            fd = CLOSED;
            scratch.close();
        }
    }
}
