package dev.hawser.testkit.sim.os;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Memory;
import java.lang.foreign.MemorySegment;

/** A block of memory on the Java heap. */
public final class SimMemory extends SimHandle implements Memory {
    private static final long MAX_BYTES = 1L << 32;

    private final long[] array;
    private final MemorySegment segment;

    private SimMemory(SimProcess process, long bytes) {
        super(process, Kind.MEMORY);
        array = world.heap().take((int) Math.ceilDiv(bytes, Long.BYTES));
        segment = MemorySegment.ofArray(array).asSlice(0, bytes);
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

    boolean isBackedBy(Object candidate) {
        return candidate == array;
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
    protected void release() {
        process.blocks().remove(this);
        process.memory().add(-segment.byteSize());
        // A dead process's messages may still be in the hands of a test.
        if (!process.isDead()) {
            world.heap().free(array);
        }
    }
}
