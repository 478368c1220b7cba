package dev.hawser.testkit.sim.os;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Memory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** A block of memory: a recycled array, or, where the world asks for it, native memory that throws once freed. */
public final class SimMemory extends Pages implements Memory {
    private static final long MAX_BYTES = 1L << 32;

    private final long @Nullable [] array;
    private final @Nullable Arena arena;
    private final MemorySegment segment;

    private SimMemory(SimProcess process, long bytes) {
        super(process, Kind.MEMORY);
        if (world.heap().isGuarded()) {
            array = null;
            arena = world.heap().newArena();
            segment = arena.allocate(bytes, process.machine().pageSize());
        } else {
            array = world.heap().take((int) Math.ceilDiv(bytes, Long.BYTES));
            arena = null;
            segment = MemorySegment.ofArray(array).asSlice(0, bytes);
        }
        process.blocks().add(this);
        process.memory().add(bytes);
    }

    public static SimMemory allocate(SimProcess process, long bytes) throws FabricException {
        process.enter(Call.ALLOCATE);
        if (bytes > MAX_BYTES || !process.memory().allows(bytes)) {
            throw process.failure(Call.ALLOCATE, Errno.ENOMEM);
        }
        return new SimMemory(process, bytes);
    }

    @Override
    boolean holds(MemorySegment part, @Nullable Object base) {
        return (array != null && base == array) || part.scope().equals(segment.scope());
    }

    @Override
    public MemorySegment segment() {
        return segment;
    }

    @Override
    protected void release() {
        process.blocks().remove(this);
        process.memory().add(-segment.byteSize());
        if (array != null) {
            world.heap().free(array);
        } else if (arena != null) {
            world.heap().free(arena);
        }
    }
}
