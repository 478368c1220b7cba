package dev.hawser.testkit.sim.rdma;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.MemoryRegion;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.os.Pages;
import dev.hawser.testkit.sim.os.SimHandle;
import dev.hawser.testkit.sim.os.SimProcess;
import java.lang.foreign.MemorySegment;

/** Registered memory, with a simulated address of its own. It counts the outstanding requests that use it. */
final class SimRegion extends SimHandle implements MemoryRegion {
    final MemorySegment memory;
    final SimDomain domain;
    final Pages block;
    private final int access;
    private final int key;
    private final long pinnedBytes;
    private int requests;

    /** {@code parent} is the domain, or the on-demand region that this is a view of. */
    SimRegion(
            SimProcess process,
            SimDomain domain,
            SimHandle parent,
            Pages block,
            MemorySegment memory,
            int access,
            long pinned) {
        super(process, Kind.REGION, parent, block);
        this.domain = domain;
        this.block = block;
        this.memory = memory;
        this.access = access;
        this.key = domain.context.device.newKey();
        this.pinnedBytes = pinned;
    }

    boolean contains(long address, long length) {
        long offset = address - address();
        return offset >= 0 && length >= 0 && offset <= memory.byteSize() - length;
    }

    boolean isMapped() {
        return !isClosed() && memory.scope().isAlive();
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
        if (domain.boundWindows().anyMatch(binding -> binding.region() == this)) {
            throw process.failure(call, Errno.EBUSY);
        }
        // If a queue pair cannot be destroyed, deregistering is the only way left to stop its access, so it is allowed.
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
