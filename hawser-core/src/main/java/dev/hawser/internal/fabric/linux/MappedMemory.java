package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Memory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** A mapping of its own, so that closing it returns the pages to the system, which {@code free} does not promise. */
final class MappedMemory implements Memory {
    private static final long MAP_FAILED = -1;
    private static final int NODE_MASK_BYTES = 128;

    private final Arena arena = Arena.ofShared();
    private final MemorySegment segment;

    @SuppressWarnings("restricted")
    private MappedMemory(long address, long bytes, boolean writable) {
        MemorySegment all = MemorySegment.ofAddress(address).reinterpret(bytes, arena, null);
        segment = writable ? all : all.asReadOnly();
    }

    static Memory map(long bytes) throws FabricException {
        return new MappedMemory(mmap(bytes), bytes, true);
    }

    /** Maps a file, whose descriptor stays with the caller. */
    static Memory mapShared(int fd, long bytes, int protection, int flags) throws FabricException {
        return new MappedMemory(
                mmap(bytes, protection, Abi.MAP_SHARED | flags, fd), bytes, (protection & Abi.PROT_WRITE) != 0);
    }

    /** Transparent huge pages need no set-up by an administrator, but they need an aligned range. */
    static Memory mapHuge(long bytes, int numaNode) throws FabricException {
        try (Scratch nodes = new Scratch(NODE_MASK_BYTES)) {
            long start = mmap(bytes + Fabric.HUGE_PAGE);
            long before = -start & (Fabric.HUGE_PAGE - 1);
            long address = start + before;
            LibC.MUNMAP.call(start, before, 0);
            LibC.MUNMAP.call(address + bytes, Fabric.HUGE_PAGE - before, 0);
            LibC.MADVISE.call(address, bytes, Abi.MADV_HUGEPAGE);
            if (numaNode >= 0 && numaNode < NODE_MASK_BYTES * Byte.SIZE) {
                Raw.LONG.set(nodes.address + (long) (numaNode / Long.SIZE) * Long.BYTES, 1L << numaNode);
                // syscall's seventh argument, mbind's flags, is 0: it is the null "held" segment that
                // Scratch.call appends.
                nodes.call(
                        LibC.SYSCALL,
                        Abi.SYS_mbind,
                        address,
                        bytes,
                        Abi.MPOL_PREFERRED,
                        nodes.address,
                        NODE_MASK_BYTES * Byte.SIZE + 1);
            }
            return new MappedMemory(address, bytes, true);
        }
    }

    private static long mmap(long bytes) throws FabricException {
        return mmap(bytes, Abi.PROT_READ | Abi.PROT_WRITE, Abi.MAP_PRIVATE | Abi.MAP_ANONYMOUS, -1);
    }

    private static long mmap(long bytes, int protection, int flags, int fd) throws FabricException {
        try (Scratch scratch = new Scratch(0)) {
            long address = scratch.call(LibC.MMAP, 0, bytes, protection, flags, fd, 0);
            if (address == MAP_FAILED) {
                throw new FabricException("mmap of " + bytes + " bytes", scratch.errno());
            }
            return address;
        }
    }

    @Override
    public MemorySegment segment() {
        return segment;
    }

    @Override
    public void close() throws FabricException {
        if (!arena.scope().isAlive()) {
            return;
        }
        try {
            arena.close();
        } catch (IllegalStateException e) {
            throw new FabricException("munmap", Errno.EBUSY, "the memory is in use by an I/O call");
        }
        LibC.MUNMAP.call(segment.address(), segment.byteSize(), 0);
    }

    @Override
    public boolean allowsUnchecked() {
        return true;
    }
}
