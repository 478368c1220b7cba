package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.CmId;
import dev.hawser.internal.fabric.CmTuning;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.OneSided;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.fabric.linux.Abi.IbvQpAttr;
import dev.hawser.internal.fabric.linux.Abi.RdmaConnParam;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.InetAddress;
import java.net.InetSocketAddress;

/** An {@code rdma_cm_id}. Its calls are rare, so each takes scratch memory of its own. */
final class RdmaCmId implements CmId {
    // The retry counts for the peer's queue pair, if the peer takes them from RDMA-CM, as other programs do.
    private static final int RETRIES = 6;
    private static final int ENDLESS_RNR_RETRIES = 7;

    private final RdmaCmChannel channel;
    private final LibRdmacm lib;
    private long pointer;

    RdmaCmId(RdmaCmChannel channel, long pointer) {
        this.channel = channel;
        this.lib = channel.lib;
        this.pointer = pointer;
    }

    void setTrafficClass(int trafficClass) throws FabricException {
        if (trafficClass != 0) {
            try (Scratch value = new Scratch(Integer.BYTES)) {
                Raw.INT.set(value.address, trafficClass); // The option reads one byte, the lowest on little-endian.
                value.checked(
                        lib.setOption,
                        pointer(lib.setOption),
                        Abi.RDMA_OPTION_ID,
                        Abi.RDMA_OPTION_ID_TOS,
                        value.address,
                        Byte.BYTES);
            }
        }
    }

    void listen(InetSocketAddress local, int backlog) throws FabricException {
        try (Scratch address = new Scratch(SocketAddresses.BYTES)) {
            SocketAddresses.write(local, address.address);
            address.checked(lib.bindAddr, pointer(lib.bindAddr), address.address, 0);
            // Linux binds the loopback address to no device, and would then listen on all of them.
            if (device() == 0 && !local.getAddress().isAnyLocalAddress()) {
                throw new FabricException(lib.bindAddr.name(), Errno.ENODEV);
            }
            address.checked(lib.listen, pointer, backlog, 0);
        }
    }

    @Override
    public void resolveAddress(InetAddress from, InetSocketAddress to, int timeoutMs) throws FabricException {
        try (Scratch addresses = new Scratch(2L * SocketAddresses.BYTES)) {
            long destination = addresses.address + SocketAddresses.BYTES;
            SocketAddresses.write(new InetSocketAddress(from, 0), addresses.address);
            SocketAddresses.write(to, destination);
            addresses.checked(lib.resolveAddr, pointer(lib.resolveAddr), addresses.address, destination, timeoutMs, 0);
        }
    }

    @Override
    public void resolveRoute(int timeoutMs) throws FabricException {
        if (device() == 0) { // The library would dereference a null pointer.
            throw new FabricException(lib.resolveRoute.name(), Errno.EINVAL);
        }
        call(lib.resolveRoute, timeoutMs);
    }

    @Override
    public String deviceName() {
        return device() == 0 ? "" : Raw.string(channel.verbs.getDeviceName.call(device()));
    }

    @Override
    public InetSocketAddress localAddress() {
        return address(Abi.RdmaCmIdentifier.SOURCE);
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return address(Abi.RdmaCmIdentifier.DESTINATION);
    }

    @Override
    public void connect(int queuePairNumber, byte[] data, OneSided oneSided) throws FabricException {
        callWith(lib.connect, queuePairNumber, data, oneSided);
    }

    @Override
    public void ready(QueuePairHandle queuePair, CmTuning tuning) throws FabricException {
        // Apply INIT again, because the port and the partition are known only once the route is resolved.
        for (int state = Abi.IBV_QPS_INIT; state <= Abi.IBV_QPS_RTS; state++) {
            try (Scratch attributes = new Scratch(IbvQpAttr.SIZE + Integer.BYTES)) {
                long mask = attributes.address + IbvQpAttr.SIZE;
                IbvQpAttr.QP_STATE.set(attributes.address, state);
                attributes.checked(lib.initQpAttr, pointer(lib.initQpAttr), attributes.address, mask);
                // On iWARP the mask takes only the access flags. The read depths come with the accept.
                Transitions.allow(tuning.oneSided(), attributes.address);
                if (Abi.IbvDevice.TRANSPORT_TYPE.get(device()) != Abi.IBV_TRANSPORT_IWARP) {
                    Transitions.tune(tuning, attributes.address);
                }
                if (Raw.INT.get(mask) != 0) {
                    ((IbvQueuePair) queuePair).modify(attributes.address, Raw.INT.get(mask));
                }
            }
        }
    }

    @Override
    public void accept(int queuePairNumber, byte[] data, OneSided oneSided) throws FabricException {
        callWith(lib.accept, queuePairNumber, data, oneSided);
    }

    @Override
    public void reject(byte[] data) throws FabricException {
        try (Scratch scratch = new Scratch(data.length)) {
            scratch.checked(lib.reject, pointer(lib.reject), place(data, scratch.address), data.length);
        }
    }

    @Override
    public void disconnect() throws FabricException {
        if (device() == 0) {
            throw new FabricException(lib.disconnect.name(), Errno.EINVAL);
        }
        call(lib.disconnect, 0);
    }

    @Override
    public void establish() throws FabricException {
        call(lib.establish, 0);
    }

    @Override
    public void close() throws FabricException {
        if (pointer != 0) {
            channel.ids.remove(pointer);
            call(lib.destroyId, 0);
            pointer = 0;
        }
    }

    private void callWith(NativeFunction function, int queuePairNumber, byte[] data, OneSided oneSided)
            throws FabricException {
        if (device() == 0) {
            throw new FabricException(function.name(), Errno.EINVAL);
        }
        try (Scratch parameters = new Scratch((long) RdmaConnParam.SIZE + data.length)) {
            RdmaConnParam.PRIVATE_DATA.set(parameters.address, place(data, parameters.address + RdmaConnParam.SIZE));
            RdmaConnParam.PRIVATE_DATA_LEN.set(parameters.address, data.length);
            RdmaConnParam.QP_NUM.set(parameters.address, queuePairNumber);
            RdmaConnParam.RESPONDER_RESOURCES.set(parameters.address, readDepth(function, oneSided.readsServed()));
            RdmaConnParam.INITIATOR_DEPTH.set(parameters.address, readDepth(function, oneSided.readsIssued()));
            RdmaConnParam.RETRY_COUNT.set(parameters.address, RETRIES);
            RdmaConnParam.RNR_RETRY_COUNT.set(parameters.address, ENDLESS_RNR_RETRIES);
            parameters.checked(function, pointer, parameters.address, 0);
        }
    }

    private static long place(byte[] data, long address) {
        MemorySegment.copy(data, 0, Raw.ALL, ValueLayout.JAVA_BYTE, address, data.length);
        return address;
    }

    private InetSocketAddress address(Field.Bytes member) {
        return pointer == 0 ? new InetSocketAddress(0) : SocketAddresses.read(pointer + member.offset());
    }

    /**
     * The library reads 255 as "the most that the device has", and the struct's 8-bit field would truncate
     * anything larger.
     */
    private static int readDepth(NativeFunction function, int reads) throws FabricException {
        if (reads < 0 || reads >= Abi.RDMA_MAX_RESP_RES) {
            throw new FabricException(function.name(), Errno.EINVAL, "a read depth of " + reads);
        }
        return reads;
    }

    private void call(NativeFunction function, long argument) throws FabricException {
        try (Scratch scratch = new Scratch(0)) {
            scratch.checked(function, pointer(function), argument, 0);
        }
    }

    /** Returns the {@code ibv_device} that the id is bound to, or 0. */
    private long device() {
        long context = pointer == 0 ? 0 : Abi.RdmaCmIdentifier.VERBS.get(pointer);
        return context == 0 ? 0 : Abi.IbvContext.DEVICE.get(context);
    }

    private long pointer(NativeFunction call) throws FabricException {
        if (pointer == 0) {
            throw Descriptor.closed(call.name());
        }
        return pointer;
    }
}
