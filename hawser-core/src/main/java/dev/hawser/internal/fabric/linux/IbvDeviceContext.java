package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.CompletionChannel;
import dev.hawser.internal.fabric.DeviceContext;
import dev.hawser.internal.fabric.DeviceEvent;
import dev.hawser.internal.fabric.DeviceEvent.Kind;
import dev.hawser.internal.fabric.DeviceInfo;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.GidEntry;
import dev.hawser.internal.fabric.PortInfo;
import dev.hawser.internal.fabric.ProtectionDomain;
import dev.hawser.internal.fabric.linux.Abi.IbvAsyncEvent;
import dev.hawser.internal.fabric.linux.Abi.IbvContext;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import org.jspecify.annotations.Nullable;

/** An {@code ibv_context}. */
final class IbvDeviceContext implements DeviceContext, Descriptor {
    final LibIbverbs lib;

    // The data path's verbs are inline functions in C. They go through these pointers, which differ by context.
    final MemorySegment postSend;
    final MemorySegment postReceive;
    final MemorySegment pollCq;
    final MemorySegment requestNotification;

    private final DeviceInfo info;
    private final int eventFd;
    private final Scratch event;
    /** In order of creation. Locked, because a large registration may be made on another thread than the loop. */
    private final SequencedSet<IbvObject> children = new LinkedHashSet<>();

    private @Nullable SiwSpacer spacer;
    private long pointer;

    private IbvDeviceContext(LibIbverbs lib, long pointer, DeviceInfo info) throws FabricException {
        this.lib = lib;
        this.pointer = pointer;
        this.info = info;
        postSend = MemorySegment.ofAddress(IbvContext.POST_SEND.get(pointer));
        postReceive = MemorySegment.ofAddress(IbvContext.POST_RECV.get(pointer));
        pollCq = MemorySegment.ofAddress(IbvContext.POLL_CQ.get(pointer));
        requestNotification = MemorySegment.ofAddress(IbvContext.REQ_NOTIFY_CQ.get(pointer));
        eventFd = IbvContext.ASYNC_FD.get(pointer);
        event = new Scratch(IbvAsyncEvent.SIZE);
    }

    static IbvDeviceContext open(LibIbverbs lib, long device, String name) throws FabricException {
        try (Scratch scratch = new Scratch(0)) {
            long pointer = scratch.nonNull(lib.openDevice, scratch.call(lib.openDevice, device, 0, 0, 0));
            try {
                scratch.checked(LibC.FCNTL, IbvContext.ASYNC_FD.get(pointer), Abi.F_SETFL, Abi.O_NONBLOCK);
                return new IbvDeviceContext(lib, pointer, Capabilities.query(lib, pointer, name));
            } catch (FabricException | RuntimeException | Error e) {
                lib.closeDevice.call(pointer);
                throw e;
            }
        }
    }

    long pointer(String call) throws FabricException {
        if (pointer == 0) {
            throw Descriptor.closed(call);
        }
        return pointer;
    }

    /** To be called before a queue pair is created. */
    synchronized void makeRoomForRings() throws FabricException {
        if (spacer == null && info.software() && info.iwarp() && children.size() >= SiwSpacer.OBJECTS_BEFORE) {
            spacer = new SiwSpacer(this);
        }
    }

    synchronized void adopt(IbvObject child) {
        children.add(child);
    }

    synchronized void disown(IbvObject child) {
        children.remove(child);
    }

    @Override
    public int fd() {
        return pointer == 0 ? CLOSED : eventFd;
    }

    @Override
    public DeviceInfo info() {
        return info;
    }

    @Override
    public PortInfo queryPort(int port) throws FabricException {
        return IbvPort.query(this, port).info();
    }

    @Override
    public List<GidEntry> queryGids(int port) throws FabricException {
        return IbvPort.query(this, port).gids();
    }

    @Override
    public List<Integer> queryPartitionKeys(int port) throws FabricException {
        return IbvPort.query(this, port).partitionKeys();
    }

    @Override
    public @Nullable DeviceEvent nextEvent() throws FabricException {
        if ((int) event.call(lib.getAsyncEvent, pointer("ibv_get_async_event"), event.address, 0, 0) != 0) {
            if (event.wouldBlock()) {
                return null;
            }
            throw event.failure(lib.getAsyncEvent);
        }
        try {
            return describe(event.address); // The queue pair that it names is alive until the acknowledgement.
        } finally {
            lib.ackAsyncEvent.call(event.address);
        }
    }

    private DeviceEvent describe(long fetched) {
        int type = IbvAsyncEvent.EVENT_TYPE.get(fetched);
        String name = Raw.string(lib.eventTypeStr.call(type));
        return switch (type) {
            case Abi.IBV_EVENT_PORT_ACTIVE -> new DeviceEvent(Kind.PORT_UP, IbvAsyncEvent.PORT_NUM.get(fetched), name);
            case Abi.IBV_EVENT_PORT_ERR -> new DeviceEvent(Kind.PORT_DOWN, IbvAsyncEvent.PORT_NUM.get(fetched), name);
            case Abi.IBV_EVENT_QP_FATAL, Abi.IBV_EVENT_QP_REQ_ERR, Abi.IBV_EVENT_QP_ACCESS_ERR ->
                new DeviceEvent(Kind.QUEUE_PAIR_FAILED, Abi.IbvQp.QP_NUM.get(IbvAsyncEvent.QP.get(fetched)), name);
            case Abi.IBV_EVENT_CQ_ERR -> new DeviceEvent(Kind.COMPLETION_QUEUE_FAILED, 0, name);
            case Abi.IBV_EVENT_DEVICE_FATAL -> new DeviceEvent(Kind.DEVICE_FAILED, 0, name);
            default -> new DeviceEvent(Kind.OTHER, 0, name);
        };
    }

    @Override
    public ProtectionDomain allocateDomain() throws FabricException {
        return new IbvDomain(this);
    }

    @Override
    public CompletionChannel createChannel() throws FabricException {
        return new IbvChannel(this);
    }

    @Override
    public synchronized void close() {
        if (pointer == 0) {
            return;
        }
        // Children remain when destroying them failed, as it does after a hardware removal. Their handles must not
        // outlive the context that they point into. Close them newest first, since each depends only on older ones.
        // Windows go before all others, since they can be bound to newer objects.
        List<IbvObject> left = new ArrayList<>(children.reversed());
        left.sort(Comparator.comparing(child -> !(child instanceof IbvWindow)));
        for (IbvObject child : left) {
            try {
                child.close();
            } catch (FabricException | RuntimeException | Error e) {
                child.abandon();
            }
        }
        lib.closeDevice.call(pointer); // Frees the context whatever it returns.
        pointer = 0;
        event.close();
    }
}
