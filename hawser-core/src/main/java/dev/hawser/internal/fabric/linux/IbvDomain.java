package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.CompletionQueue;
import dev.hawser.internal.fabric.DeviceInfo;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.MemoryRegion;
import dev.hawser.internal.fabric.MemoryWindow;
import dev.hawser.internal.fabric.OnDemandRegion;
import dev.hawser.internal.fabric.ProtectionDomain;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.fabric.QueuePairShape;
import java.lang.foreign.MemorySegment;

/** An {@code ibv_pd}. */
final class IbvDomain extends IbvObject implements ProtectionDomain {
    IbvDomain(IbvDeviceContext context) throws FabricException {
        super(context, context.lib.deallocPd, 0);
        NativeFunction allocate = context.lib.allocPd;
        create(() -> scratch.nonNull(allocate, scratch.call(allocate, context.pointer(allocate.name()), 0, 0, 0)));
    }

    @Override
    public MemoryRegion register(MemorySegment memory, int access) throws FabricException {
        if (memory.isReadOnly() && (access & (AccessFlags.LOCAL_WRITE | AccessFlags.WINDOW_BIND)) != 0) {
            // The kernel cannot refuse this: it sees only the pages, which may be writable even though the segment
            // is read-only.
            throw new FabricException("ibv_reg_mr", Errno.EFAULT, "the memory is read-only");
        }
        return new IbvRegion(this, memory, access);
    }

    @Override
    public MemoryWindow allocateWindow() throws FabricException {
        if (!context.info().windows()) {
            throw new FabricException("ibv_alloc_mw", Errno.EOPNOTSUPP);
        }
        return new IbvWindow(this, context.pointer("ibv_alloc_mw"));
    }

    @Override
    public OnDemandRegion registerOnDemand() throws FabricException {
        if (!context.info().onDemandPaging()) {
            throw new FabricException("ibv_reg_mr", Errno.EOPNOTSUPP);
        }
        return new IbvOnDemandRegion(this);
    }

    @Override
    public QueuePairHandle createQueuePair(CompletionQueue completions, QueuePairShape shape) throws FabricException {
        IbvCompletionQueue queue = (IbvCompletionQueue) completions;
        if (!queue.context.equals(context)) {
            throw new FabricException("ibv_create_qp", Errno.EINVAL, "the completion queue is of another context");
        }
        DeviceInfo device = context.info();
        int depth = Math.max(shape.sendDepth(), shape.receiveDepth());
        if (Math.min(shape.sendDepth(), shape.receiveDepth()) < 0
                || depth > device.maxQueueDepth()
                || shape.sendEntries() < 0
                || shape.sendEntries() > device.maxScatterEntries()) {
            throw new FabricException("ibv_create_qp", Errno.EINVAL, shape + " does not fit " + device);
        }
        context.makeRoomForRings();
        return new IbvQueuePair(this, queue, shape);
    }
}
