package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Memory;
import dev.hawser.internal.fabric.SharedMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * Shared memory as a sealed {@code memfd}. It has no name in any file system, so nothing is left behind when its
 * processes die, and the size of {@code /dev/shm} does not matter.
 */
final class Memfd implements SharedMemory {
    private static final long NAME = Arena.global().allocateFrom("hawser").address();

    private final Memory mapping;
    private int fd;

    private Memfd(int fd, Memory mapping) {
        this.fd = fd;
        this.mapping = mapping;
    }

    static Memfd create(int bytes) throws FabricException {
        try (Scratch scratch = new Scratch(0)) {
            int fd = (int)
                    scratch.call(LibC.SYSCALL, Abi.SYS_memfd_create, NAME, Abi.MFD_CLOEXEC | Abi.MFD_ALLOW_SEALING, 0);
            if (fd < 0) {
                throw new FabricException("memfd_create", scratch.errno());
            }
            Memory mapping = null;
            try {
                scratch.checked(LibC.FALLOCATE, fd, 0, 0, bytes, 0);
                mapping = MappedMemory.mapShared(fd, bytes, Abi.PROT_READ | Abi.PROT_WRITE, Abi.MAP_POPULATE);
                // This leaves the mapping above as the only writable one. Kernels before 5.1 refuse it, and nothing
                // depends on it.
                LibC.FCNTL.call(fd, Abi.F_ADD_SEALS, Abi.F_SEAL_FUTURE_WRITE);
                scratch.checked(LibC.FCNTL, fd, Abi.F_ADD_SEALS, Abi.F_SEAL_SHRINK | Abi.F_SEAL_GROW | Abi.F_SEAL_SEAL);
                return new Memfd(fd, mapping);
            } catch (FabricException | RuntimeException | Error e) {
                LibC.CLOSE.call(fd);
                if (mapping != null) {
                    mapping.close();
                }
                throw e;
            }
        }
    }

    /**
     * Maps a peer's memory, if no access to it can fault. That rules out a file that can shrink, and huge pages, which may run out.
     */
    static Memory mapPeers(int fd, int bytes) throws FabricException {
        try (Scratch scratch = new Scratch(Abi.Statfs.SIZE)) {
            int seals = (int) LibC.FCNTL.call(fd, Abi.F_GET_SEALS, 0);
            if (seals < 0
                    || (seals & Abi.F_SEAL_SHRINK) == 0
                    || (int) LibC.FSTATFS.call(fd, scratch.address, 0) < 0
                    || Abi.Statfs.MAGIC.get(scratch.address) != Abi.TMPFS_MAGIC
                    || LibC.LSEEK.call(fd, 0, Abi.SEEK_END) != bytes) {
                throw new FabricException(
                        "map the peer's memory",
                        Errno.EINVAL,
                        "it is not a memfd of " + bytes + " bytes that is sealed against shrinking");
            }
            return MappedMemory.mapShared(fd, bytes, Abi.PROT_READ, 0);
        }
    }

    int fd() {
        return fd;
    }

    @Override
    public MemorySegment segment() {
        return mapping.segment();
    }

    @Override
    public boolean allowsUnchecked() {
        return true;
    }

    @Override
    public void closeDescriptor() {
        if (fd != Descriptor.CLOSED) {
            LibC.CLOSE.call(fd);
            fd = Descriptor.CLOSED;
        }
    }

    @Override
    public void close() throws FabricException {
        closeDescriptor();
        mapping.close();
    }
}
