package dev.hawser.testkit.sim.rdma;

import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.CompletionQueue;
import dev.hawser.internal.fabric.DeviceInfo;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.MemoryRegion;
import dev.hawser.internal.fabric.ProtectionDomain;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.fabric.QueuePairShape;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.os.SimHandle;
import dev.hawser.testkit.sim.os.SimMemory;
import dev.hawser.testkit.sim.os.SimProcess;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A protection domain, which knows its regions by key. */
final class SimDomain extends SimHandle implements ProtectionDomain {
    private static final int SEND_BLOCK_BYTES = 64;
    private static final int ENTRY_BYTES = 16;

    final SimContext context;
    private final List<SimRegion> regions = new ArrayList<>();

    SimDomain(SimProcess process, SimContext context) {
        super(process, Kind.DOMAIN, context);
        this.context = context;
    }

    /** Returns the region that has that key and all of those bytes, or null. */
    @Nullable
    SimRegion find(int localKey, long address, int length) {
        for (SimRegion region : regions) {
            if (region.localKey() == localKey) {
                return region.contains(address, length) ? region : null;
            }
        }
        return null;
    }

    void forget(SimRegion region) {
        regions.remove(region);
    }

    @Override
    public MemoryRegion register(MemorySegment memory, int access) throws FabricException {
        enter(Call.REGISTER);
        context.needDevice(Call.REGISTER);
        SimMemory block = process.memoryOf(memory);
        if (block == null || memory.byteSize() == 0) {
            throw misuse(Call.REGISTER, Errno.EFAULT, "the bytes are not inside live memory of the fabric");
        }
        if ((access & AccessFlags.REMOTE_WRITE) != 0 && (access & AccessFlags.LOCAL_WRITE) == 0) {
            throw misuse(Call.REGISTER, Errno.EINVAL, "remote write access needs local write access");
        }
        long pinned = context.pin(Call.REGISTER, memory.address() % 4096 + memory.byteSize());
        SimRegion region = new SimRegion(process, this, block, memory, access, pinned);
        regions.add(region);
        return region;
    }

    @Override
    public QueuePairHandle createQueuePair(CompletionQueue completions, QueuePairShape shape) throws FabricException {
        Call call = Call.CREATE_QUEUE_PAIR;
        enter(call);
        context.needDevice(call);
        SimCompletionQueue queue = (SimCompletionQueue) completions;
        DeviceInfo info = context.info();
        if (queue.isClosed() || queue.channel.context != context) {
            throw misuse(call, Errno.EINVAL, queue + " is closed or belongs to another context");
        }
        if (Math.min(shape.sendDepth(), shape.receiveDepth()) < 1
                || Math.max(shape.sendDepth(), shape.receiveDepth()) > info.maxQueueDepth()
                || shape.sendEntries() > info.maxScatterEntries()) {
            throw misuse(call, Errno.EINVAL, shape + " does not suit " + info);
        }
        if (shape.inlineBytes() > context.device.profile().inlineBytes()) {
            throw process.failure(call, Errno.EINVAL);
        }
        int sendBytes = ENTRY_BYTES + Math.max(shape.sendEntries() * ENTRY_BYTES, shape.inlineBytes() + 4);
        int sendBlocks = shape.sendDepth() * Math.ceilDiv(sendBytes, SEND_BLOCK_BYTES);
        long rings =
                context.ringBytes(sendBlocks, SEND_BLOCK_BYTES) + context.ringBytes(shape.receiveDepth(), ENTRY_BYTES);
        return new SimQueuePair(process, this, queue, shape, context.pin(call, rings));
    }

    @Override
    protected void checkClose(Call call) throws FabricException {
        context.needHardware(call);
    }

    @Override
    protected void release() {}
}
