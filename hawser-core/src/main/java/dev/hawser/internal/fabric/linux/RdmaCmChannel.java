package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.CmChannel;
import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.CmId;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.linux.Abi.RdmaCmEvent;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** An {@code rdma_event_channel}. */
final class RdmaCmChannel implements CmChannel, Descriptor {
    private static final List<CmEvent.Kind> KINDS = List.of(CmEvent.Kind.values());

    final LibIbverbs verbs;
    final LibRdmacm lib;

    /**
     * The channel's ids, by native pointer. An id is removed before it is destroyed, perhaps on another thread, so no
     * entry is ever stale.
     */
    final Map<Long, RdmaCmId> ids = new ConcurrentHashMap<>();

    private final int fd;
    private long pointer;

    private RdmaCmChannel(LibIbverbs verbs, LibRdmacm lib, long pointer) {
        this.verbs = verbs;
        this.lib = lib;
        this.pointer = pointer;
        this.fd = Abi.RdmaEventChannel.FD.get(pointer);
    }

    static RdmaCmChannel open(LibIbverbs verbs) throws FabricException {
        LibRdmacm lib = CmLibrary.PROCESS.acquire();
        long pointer = 0;
        try (Scratch scratch = new Scratch(0)) {
            pointer = scratch.call(lib.createEventChannel, 0, 0, 0, 0);
            if (pointer == 0 && (scratch.errno() == Errno.ENODEV || scratch.errno() == Errno.ENOENT)) {
                throw new FabricException(
                        lib.createEventChannel.name(),
                        Errno.ENOSYS,
                        "there is no /dev/infiniband/rdma_cm, or no device; load the kernel module rdma_ucm");
            }
            RdmaCmChannel channel = new RdmaCmChannel(verbs, lib, scratch.nonNull(lib.createEventChannel, pointer));
            scratch.checked(LibC.FCNTL, channel.fd, Abi.F_SETFL, Abi.O_NONBLOCK);
            return channel;
        } catch (FabricException | RuntimeException | Error e) {
            if (pointer != 0) {
                lib.destroyEventChannel.call(pointer);
            }
            CmLibrary.PROCESS.release(verbs);
            throw e;
        }
    }

    @Override
    public int fd() {
        return pointer == 0 ? CLOSED : fd;
    }

    @Override
    public CmId createId(int trafficClass) throws FabricException {
        return create(id -> id.setTrafficClass(trafficClass));
    }

    @Override
    public CmId listen(InetSocketAddress local, int backlog, int trafficClass) throws FabricException {
        return create(id -> {
            id.setTrafficClass(trafficClass);
            id.listen(local, backlog);
        });
    }

    @Override
    public @Nullable CmEvent nextEvent() throws FabricException {
        try (Scratch out = new Scratch(Long.BYTES)) {
            while ((int) out.call(lib.getCmEvent, pointer(lib.getCmEvent), out.address, 0, 0) == 0) {
                long fetched = Raw.LONG.get(out.address);
                CmEvent event;
                try {
                    event = copy(fetched);
                } finally {
                    lib.ackCmEvent.call(fetched);
                }
                if (event != null) {
                    return event;
                }
            }
            if (out.wouldBlock()) {
                return null;
            }
            throw out.failure(lib.getCmEvent);
        }
    }

    @Override
    public void close() throws FabricException {
        if (!ids.isEmpty()) {
            throw new FabricException(lib.destroyEventChannel.name(), Errno.EBUSY);
        }
        if (pointer != 0) {
            lib.destroyEventChannel.call(pointer);
            pointer = 0;
            CmLibrary.PROCESS.release(verbs);
        }
    }

    private interface Preparation {
        void apply(RdmaCmId id) throws FabricException;
    }

    private RdmaCmId create(Preparation preparation) throws FabricException {
        RdmaCmId id;
        try (Scratch out = new Scratch(Long.BYTES)) {
            out.checked(lib.createId, pointer(lib.createId), out.address, 0, Abi.RDMA_PS_TCP, 0);
            id = adopt(Raw.LONG.get(out.address));
        }
        try {
            preparation.apply(id);
            return id;
        } catch (FabricException | RuntimeException | Error e) {
            id.close();
            throw e;
        }
    }

    private RdmaCmId adopt(long created) {
        RdmaCmId id = new RdmaCmId(this, created);
        ids.put(created, id);
        return id;
    }

    /** Returns null for an event of an id that is being closed, or of a kind that a later library has added. */
    private @Nullable CmEvent copy(long event) {
        int type = RdmaCmEvent.EVENT.get(event);
        int status = RdmaCmEvent.STATUS.get(event);
        byte[] data = Raw.bytes(RdmaCmEvent.PRIVATE_DATA.get(event), RdmaCmEvent.PRIVATE_DATA_LEN.get(event));
        if (type == KINDS.indexOf(CmEvent.Kind.CONNECT_REQUEST)) {
            RdmaCmId listener = ids.get(RdmaCmEvent.LISTEN_ID.get(event));
            return new CmEvent(KINDS.get(type), adopt(RdmaCmEvent.ID.get(event)), listener, status, data);
        }
        RdmaCmId id = ids.get(RdmaCmEvent.ID.get(event));
        return id == null || type >= KINDS.size() ? null : new CmEvent(KINDS.get(type), id, null, status, data);
    }

    private long pointer(NativeFunction call) throws FabricException {
        if (pointer == 0) {
            throw Descriptor.closed(call.name());
        }
        return pointer;
    }
}
