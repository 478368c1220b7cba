package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.util.NoSuchElementException;
import java.util.Optional;
import java.util.function.LongUnaryOperator;

/** One loading of librdmacm, and its exported functions. {@link CmLibrary} says why it is unloaded again. */
final class LibRdmacm {
    private static final String FILE = "librdmacm.so.1";

    final NativeFunction getDevices;
    final NativeFunction freeDevices;
    final NativeFunction createEventChannel;
    final NativeFunction destroyEventChannel;
    final NativeFunction getCmEvent;
    final NativeFunction ackCmEvent;
    final NativeFunction createId;
    final NativeFunction destroyId;
    final NativeFunction setOption;
    final NativeFunction bindAddr;
    final NativeFunction listen;
    final NativeFunction disconnect;
    final NativeFunction resolveAddr;
    final NativeFunction resolveRoute;
    final NativeFunction initQpAttr;
    final NativeFunction connect;
    final NativeFunction accept;
    final NativeFunction reject;
    final NativeFunction establish;
    private final long handle;

    private LibRdmacm(long handle) {
        this.handle = handle;
        SymbolLookup library = name -> Optional.of(withString(name, text -> LibC.DLSYM.call(handle, text, 0)))
                .filter(address -> address != 0)
                .map(MemorySegment::ofAddress);
        getDevices = NativeFunction.find(library, "rdma_get_devices");
        freeDevices = NativeFunction.find(library, "rdma_free_devices");
        createEventChannel = NativeFunction.find(library, "rdma_create_event_channel");
        destroyEventChannel = NativeFunction.find(library, "rdma_destroy_event_channel");
        getCmEvent = NativeFunction.find(library, "rdma_get_cm_event");
        ackCmEvent = NativeFunction.find(library, "rdma_ack_cm_event");
        createId = NativeFunction.find(library, "rdma_create_id");
        destroyId = NativeFunction.find(library, "rdma_destroy_id");
        setOption = NativeFunction.find(library, "rdma_set_option");
        bindAddr = NativeFunction.find(library, "rdma_bind_addr");
        listen = NativeFunction.find(library, "rdma_listen");
        disconnect = NativeFunction.find(library, "rdma_disconnect");
        resolveAddr = NativeFunction.find(library, "rdma_resolve_addr");
        resolveRoute = NativeFunction.find(library, "rdma_resolve_route");
        initQpAttr = NativeFunction.find(library, "rdma_init_qp_attr");
        connect = NativeFunction.find(library, "rdma_connect");
        accept = NativeFunction.find(library, "rdma_accept");
        reject = NativeFunction.find(library, "rdma_reject");
        establish = NativeFunction.find(library, "rdma_establish");
    }

    static LibRdmacm load() throws FabricException {
        long handle = open(Abi.RTLD_NOW);
        if (handle == 0) {
            throw new FabricException(
                    "load " + FILE, Errno.ENOSYS, "not found; install rdma-core (on Debian and Ubuntu, librdmacm1)");
        }
        try {
            return new LibRdmacm(handle);
        } catch (NoSuchElementException e) {
            LibC.DLCLOSE.call(handle);
            throw new FabricException(
                    "load " + FILE, Errno.ENOSYS, "rdma-core 32 or newer is needed (" + e.getMessage() + ")");
        }
    }

    /** Returns true if the library has left the process. If other code keeps it loaded, this object stays usable. */
    boolean unload() {
        LibC.DLCLOSE.call(handle);
        return open(Abi.RTLD_NOW | Abi.RTLD_NOLOAD) == 0;
    }

    private static long open(int flags) {
        return withString(FILE, text -> LibC.DLOPEN.call(text, flags, 0));
    }

    private static long withString(String text, LongUnaryOperator call) {
        try (Arena arena = Arena.ofConfined()) {
            return call.applyAsLong(arena.allocateFrom(text).address());
        }
    }
}
