package dev.hawser.testkit.sim.os;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Memory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** A block of memory: a recycled array, or, where the world asks for it, native memory that throws once freed. */
public final class SimMemory extends SimHandle implements Memory {
    private static final long MAX_BYTES = 1L << 32;
    private static final int PAGE = 4096;

    private final long @Nullable [] array;
    private final @Nullable Arena arena;
    private final MemorySegment segment;
    private int requests;

    private SimMemory(SimProcess process, long bytes) {
        super(process, Kind.MEMORY);
        if (world.heap().isGuarded()) {
            array = null;
            arena = world.heap().newArena();
            segment = arena.allocate(bytes, PAGE);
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

    /** Counts the work requests that a device has yet to finish in this block. */
    public void countRequests(int change) {
        requests += change;
    }

    /** {@code base} is the part's array, or null if it has none. */
    boolean holds(MemorySegment part, @Nullable Object base) {
        return array != null ? base == array : part.scope().equals(segment.scope());
    }

    @Override
    public MemorySegment segment() {
        return segment;
    }

    /** Nothing stops a process from freeing memory that it could not deregister. */
    @Override
    protected boolean takesDependentsAlong() {
        return true;
    }

    @Override
    protected void checkClose(Call call) {
        if (requests > 0) {
            world.violation(this, "freed while a device works on " + requests + " requests in it");
        }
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
