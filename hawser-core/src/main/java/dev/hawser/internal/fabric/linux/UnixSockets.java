package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.LocalIpc;
import dev.hawser.internal.fabric.LocalListener;
import dev.hawser.internal.fabric.LocalSocket;
import dev.hawser.internal.fabric.SharedMemory;
import java.lang.foreign.Arena;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Unix sockets' addresses, and the listening and connecting that use them. */
final class UnixSockets implements LocalIpc {
    private static final int BACKLOG = 16;

    /** Whoever can reach the folder may connect. The listener checks the peer's user and token itself. */
    private static final int ANYONE = 0666;

    @Override
    public LocalListener listen(String folder, String name) throws FabricException {
        int fd = Sockets.create(Abi.AF_UNIX);
        boolean bound = false;
        try (Scratch address = new Scratch(Abi.SockaddrUn.SIZE)) {
            address.checked(LibC.BIND, fd, address.address, write(folder, name, address));
            bound = true;
            if (!folder.isEmpty()) {
                withoutLinks(
                        address,
                        _ -> address.checked(LibC.CHMOD, address.address + Abi.SockaddrUn.PATH.offset(), ANYONE, 0));
            }
            address.checked(LibC.LISTEN, fd, BACKLOG, 0);
            return new Listening(fd, () -> remove(folder, name));
        } catch (FabricException | RuntimeException | Error e) {
            LibC.CLOSE.call(fd);
            if (bound) {
                remove(folder, name);
            }
            throw e;
        }
    }

    @Override
    public LocalSocket connect(String folder, String name) throws FabricException {
        int fd = Sockets.create(Abi.AF_UNIX);
        try (Scratch address = new Scratch(Abi.SockaddrUn.SIZE)) {
            int length = write(folder, name, address);
            AddressCall connect = bytes -> address.checked(LibC.CONNECT, fd, address.address, bytes);
            if (folder.isEmpty()) {
                connect.run(length);
            } else {
                withoutLinks(address, connect);
            }
        } catch (FabricException | RuntimeException | Error e) {
            LibC.CLOSE.call(fd);
            throw e;
        }
        return UnixSocket.adopt(fd);
    }

    @Override
    public void remove(String folder, String name) {
        if (!folder.isEmpty()) {
            try (Arena arena = Arena.ofConfined()) {
                LibC.UNLINK.call(arena.allocateFrom(folder + "/" + name).address());
            }
        }
    }

    @Override
    public SharedMemory allocate(int bytes) throws FabricException {
        return Memfd.create(bytes);
    }

    private interface AddressCall {
        void run(int addressLength) throws FabricException;
    }

    /** Makes a call on the very file that an address names. Another user of the folder may have put a symbolic link there. */
    private static void withoutLinks(Scratch address, AddressCall call) throws FabricException {
        int file = address.checked(
                LibC.OPEN,
                address.address + Abi.SockaddrUn.PATH.offset(),
                Abi.O_PATH | Abi.O_NOFOLLOW | Abi.O_CLOEXEC,
                0);
        try {
            call.run(write("/proc/self/fd", Integer.toString(file), address));
        } finally {
            LibC.CLOSE.call(file);
        }
    }

    /** Fills a {@code sockaddr_un} and returns its length. An abstract name begins with a zero byte. */
    private static int write(String folder, String name, Scratch into) throws FabricException {
        byte[] path = (folder.isEmpty() ? "\0" + name : folder + "/" + name).getBytes(StandardCharsets.UTF_8);
        if (path.length >= Abi.SockaddrUn.PATH.length()) {
            throw new FabricException("socket", Errno.EINVAL, "the path of the folder " + folder + " is too long");
        }
        Abi.SockaddrUn.FAMILY.set(into.address, Abi.AF_UNIX);
        Abi.SockaddrUn.PATH.set(into.address, Arrays.copyOf(path, Abi.SockaddrUn.PATH.length()));
        return Abi.SockaddrUn.PATH.offset() + path.length;
    }

    private static final class Listening implements LocalListener, Descriptor {
        private final Runnable removeFile;
        private int fd;

        Listening(int fd, Runnable removeFile) {
            this.fd = fd;
            this.removeFile = removeFile;
        }

        @Override
        public int fd() {
            return fd;
        }

        @Override
        public @Nullable LocalSocket accept() throws FabricException {
            try (Scratch scratch = new Scratch(0)) {
                int accepted = (int) scratch.call(LibC.ACCEPT4, fd, 0, 0, Sockets.FLAGS);
                if (accepted < 0 && !scratch.wouldBlock()) {
                    throw scratch.failure(LibC.ACCEPT4);
                }
                return accepted < 0 ? null : UnixSocket.adopt(accepted);
            }
        }

        @Override
        public void close() {
            if (fd != CLOSED) {
                removeFile.run();
                LibC.CLOSE.call(fd);
                fd = CLOSED;
            }
        }
    }
}
