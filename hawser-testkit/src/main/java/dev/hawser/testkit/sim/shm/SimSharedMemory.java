package dev.hawser.testkit.sim.shm;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.SharedMemory;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.os.SimHandle;
import dev.hawser.testkit.sim.os.SimProcess;
import java.lang.foreign.MemorySegment;

/** One process's mapping of shared memory. The array behind it lasts as long as any mapping or descriptor does. */
public final class SimSharedMemory extends SimHandle implements SharedMemory {
    private final MemorySegment segment;
    private final boolean own;
    private boolean hasDescriptor;

    SimSharedMemory(SimProcess process, MemorySegment segment, boolean own) {
        super(process, Kind.SHARED_MEMORY);
        this.segment = own ? segment : segment.asReadOnly();
        this.own = own;
        this.hasDescriptor = own;
        process.descriptors().add(own ? 1 : 0);
        process.memory().add(own ? segment.byteSize() : 0);
    }

    static SimSharedMemory allocate(SimProcess process, int bytes) throws FabricException {
        process.enter(Call.SHARE);
        if (!process.descriptors().allows(1) || !process.memory().allows(bytes)) {
            throw process.failure(Call.SHARE, process.memory().allows(bytes) ? Errno.EMFILE : Errno.ENOMEM);
        }
        return new SimSharedMemory(process, MemorySegment.ofArray(new long[bytes / Long.BYTES]), true);
    }

    /** Returns the memory, to be sent. */
    MemorySegment descriptor() throws FabricException {
        if (!hasDescriptor) {
            throw misuse(Call.UNIX_SEND, Errno.EINVAL, "its descriptor is closed");
        }
        return segment;
    }

    @Override
    public MemorySegment segment() {
        return segment;
    }

    @Override
    public void closeDescriptor() {
        process.descriptors().add(hasDescriptor ? -1 : 0);
        hasDescriptor = false;
    }

    @Override
    protected void release() {
        closeDescriptor();
        process.memory().add(own ? -segment.byteSize() : 0);
    }
}
