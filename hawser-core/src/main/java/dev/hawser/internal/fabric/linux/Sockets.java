package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.FabricException;
import java.net.InetSocketAddress;

/** The set-up calls that listening and connected sockets share. */
final class Sockets {
    static final int FLAGS = Abi.SOCK_NONBLOCK | Abi.SOCK_CLOEXEC;

    private Sockets() {}

    static int create(int family) throws FabricException {
        try (Scratch scratch = new Scratch(0)) {
            return scratch.checked(LibC.SOCKET, family, Abi.SOCK_STREAM | FLAGS, 0);
        }
    }

    static void setOption(int fd, int level, int option, int value) throws FabricException {
        try (Scratch scratch = new Scratch(Integer.BYTES)) {
            Raw.INT.set(scratch.address, value);
            scratch.checked(LibC.SETSOCKOPT, fd, level, option, scratch.address, Integer.BYTES);
        }
    }

    static int option(int fd, int level, int option) throws FabricException {
        try (Scratch scratch = new Scratch(2L * Integer.BYTES)) {
            long length = scratch.address + Integer.BYTES;
            Raw.INT.set(length, Integer.BYTES);
            scratch.checked(LibC.GETSOCKOPT, fd, level, option, scratch.address, length);
            return Raw.INT.get(scratch.address);
        }
    }

    static void bind(int fd, InetSocketAddress local) throws FabricException {
        try (Scratch scratch = new Scratch(SocketAddresses.BYTES)) {
            scratch.checked(LibC.BIND, fd, scratch.address, SocketAddresses.write(local, scratch.address));
        }
    }

    static InetSocketAddress localAddress(int fd) throws FabricException {
        try (Scratch scratch = new Scratch(SocketAddresses.BYTES + Integer.BYTES)) {
            long length = scratch.address + SocketAddresses.BYTES;
            Raw.INT.set(length, SocketAddresses.BYTES);
            scratch.checked(LibC.GETSOCKNAME, fd, scratch.address, length);
            return SocketAddresses.read(scratch.address);
        }
    }
}
