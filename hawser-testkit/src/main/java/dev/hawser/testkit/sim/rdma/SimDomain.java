package dev.hawser.testkit.sim.rdma;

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
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.os.Pages;
import dev.hawser.testkit.sim.os.SimHandle;
import dev.hawser.testkit.sim.os.SimProcess;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A protection domain, which knows its regions and windows by key. */
final class SimDomain extends SimHandle implements ProtectionDomain {
    private static final int SEND_BLOCK_BYTES = 64;
    private static final int ENTRY_BYTES = 16;

    /** mlx5 leaves room in each send slot for its longest header, which is a bind's. */
    private static final int SEND_HEADER_BYTES = 192;

    final SimContext context;
    private final List<SimRegion> regions = new ArrayList<>();
    private final List<SimWindow> windows = new ArrayList<>();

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

    /** Returns the region in which a remote key allows that access through that queue pair, or null. */
    @Nullable
    SimRegion admit(SimQueuePair through, int flag, int remoteKey, long address, int length) {
        for (SimRegion region : regions) {
            if (region.remoteKey() == remoteKey) {
                return region.allows(flag) && region.contains(address, length) ? region : null;
            }
        }
        return boundWindows()
                .filter(bound -> bound.key() == remoteKey && bound.admits(through, flag, address, length))
                .map(SimWindow.Binding::region)
                .findFirst()
                .orElse(null);
    }

    Stream<SimWindow.Binding> boundWindows() {
        return windows.stream().map(SimWindow::binding).filter(Objects::nonNull);
    }

    void forget(SimWindow window) {
        windows.remove(window);
    }

    void forget(SimRegion region) {
        regions.remove(region);
    }

    @Override
    public MemoryRegion register(MemorySegment memory, int access) throws FabricException {
        enter(Call.REGISTER);
        context.needDevice(Call.REGISTER);
        Pages pages = pagesOf(Call.REGISTER, memory, access);
        if ((access & AccessFlags.REMOTE_WRITE) != 0 && (access & AccessFlags.LOCAL_WRITE) == 0) {
            throw misuse(Call.REGISTER, Errno.EINVAL, "remote write access needs local write access");
        }
        if ((access & AccessFlags.WINDOW_BIND) != 0 && !context.info().windows()) {
            throw misuse(Call.REGISTER, Errno.EINVAL, "the device has no windows");
        }
        long pinned =
                context.pin(Call.REGISTER, memory.address() % process.machine().pageSize() + memory.byteSize());
        return enrol(new SimRegion(process, this, this, pages, memory, access, pinned));
    }

    Pages pagesOf(Call call, MemorySegment memory, int access) throws FabricException {
        Pages pages = process.memoryOf(memory);
        if (pages == null || memory.byteSize() == 0) {
            throw misuse(call, Errno.EFAULT, "the bytes are not inside live memory of the fabric, and are not held");
        }
        // Linux pins for writing if windows are allowed, since a window could allow writes.
        boolean writing = (access & (AccessFlags.LOCAL_WRITE | AccessFlags.WINDOW_BIND)) != 0;
        if (writing && memory.isReadOnly()) {
            throw misuse(call, Errno.EFAULT, "the memory is read-only");
        }
        // Since 6.5, Linux does not pin a file on ext4 or xfs for writing. A program cannot know that beforehand.
        if (writing && memory.isMapped()) {
            context.device.countRefusedFilePin();
            throw process.failure(call, Errno.EFAULT);
        }
        return pages;
    }

    SimRegion enrol(SimRegion region) {
        regions.add(region);
        return region;
    }

    @Override
    public MemoryWindow allocateWindow() throws FabricException {
        beginOptional(Call.ALLOCATE_WINDOW, context.info().windows());
        windows.add(new SimWindow(process, this));
        return windows.getLast();
    }

    @Override
    public OnDemandRegion registerOnDemand() throws FabricException {
        beginOptional(Call.REGISTER_ON_DEMAND, context.info().onDemandPaging());
        return new SimOnDemandRegion(process, this);
    }

    private void beginOptional(Call call, boolean supported) throws FabricException {
        enter(call);
        context.needDevice(call);
        if (!supported) {
            throw misuse(call, Errno.EOPNOTSUPP, "the device says that it cannot");
        }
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
        if (!context.device.hasRoomForQueuePair()) {
            throw process.failure(call, Errno.ENOMEM);
        }
        int sendBytes = SEND_HEADER_BYTES + Math.max(shape.sendEntries() * ENTRY_BYTES, shape.inlineBytes() + 4);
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
