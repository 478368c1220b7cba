package dev.hawser.testkit.sim.rdma;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.MemoryRegion;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.os.SimHandle;
import dev.hawser.testkit.sim.os.SimMemory;
import dev.hawser.testkit.sim.os.SimProcess;
import java.lang.foreign.MemorySegment;

/** Registered memory, at an address of its own, which counts the requests that name it. */
final class SimRegion extends SimHandle implements MemoryRegion {
    final MemorySegment memory;
    private final SimDomain domain;
    private final SimMemory block;
    private final int access;
    private final int key;
    private final long pinnedBytes;
    private int requests;

    SimRegion(SimProcess process, SimDomain domain, SimMemory block, MemorySegment memory, int access, long pinned) {
        super(process, Kind.REGION, domain, block);
        this.domain = domain;
        this.block = block;
        this.memory = memory;
        this.access = access;
        this.key = domain.context.device.newKey();
        this.pinnedBytes = pinned;
    }

    boolean contains(long address, int length) {
        long offset = address - address();
        return offset >= 0 && length >= 0 && offset + length <= memory.byteSize();
    }

    boolean allows(int flag) {
        return (access & flag) != 0;
    }

    void countRequests(int change) {
        requests += change;
        block.countRequests(change);
    }

    @Override
    public long address() {
        return (long) key << 28;
    }

    @Override
    public int localKey() {
        return key;
    }

    @Override
    public int remoteKey() {
        return key + 1;
    }

    @Override
    protected void checkClose(Call call) throws FabricException {
        domain.context.needHardware(call);
        // Against a queue pair that cannot be destroyed, deregistering is the only fence left.
        if (requests > 0 && !domain.hasStuck(Kind.QUEUE_PAIR)) {
            world.violation(this, "deregistered while the device works on " + requests + " requests in it");
        }
    }

    @Override
    protected void release() {
        domain.forget(this);
        process.pinned().add(-pinnedBytes);
    }
}
