package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Memory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** An anonymous mapping, so that closing it returns the pages to the system, which free does not promise. */
final class MappedMemory implements Memory {
    private static final long MAP_FAILED = -1;

    private final Arena arena = Arena.ofShared();
    private final MemorySegment segment;

    @SuppressWarnings("restricted")
    MappedMemory(long bytes) throws FabricException {
        try (Scratch scratch = new Scratch(0)) {
            long address = scratch.call(
                    LibC.MMAP, 0, bytes, Abi.PROT_READ | Abi.PROT_WRITE, Abi.MAP_PRIVATE | Abi.MAP_ANONYMOUS, -1, 0);
            if (address == MAP_FAILED) {
                throw new FabricException("mmap of " + bytes + " bytes", scratch.errno());
            }
            segment = MemorySegment.ofAddress(address).reinterpret(bytes, arena, null);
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
}
