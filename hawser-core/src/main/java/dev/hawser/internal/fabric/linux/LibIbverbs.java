package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import java.lang.foreign.Arena;
import java.lang.foreign.SymbolLookup;
import java.util.NoSuchElementException;

/** The exported functions of libibverbs. The library is never unloaded: its providers leave callbacks behind. */
final class LibIbverbs {
    private static final String FILE = "libibverbs.so.1";

    final NativeFunction getDeviceList;
    final NativeFunction freeDeviceList;
    final NativeFunction getDeviceName;
    final NativeFunction openDevice;
    final NativeFunction closeDevice;
    final NativeFunction queryDevice;
    final NativeFunction queryPort;
    final NativeFunction queryGidTable;
    final NativeFunction queryGid;
    final NativeFunction queryPkey;
    final NativeFunction getAsyncEvent;
    final NativeFunction ackAsyncEvent;
    final NativeFunction eventTypeStr;
    final NativeFunction allocPd;
    final NativeFunction deallocPd;
    final NativeFunction regMr;
    final NativeFunction regMrIova2;
    final NativeFunction deregMr;
    final NativeFunction createCompChannel;
    final NativeFunction destroyCompChannel;
    final NativeFunction createCq;
    final NativeFunction destroyCq;
    final NativeFunction getCqEvent;
    final NativeFunction ackCqEvents;
    final NativeFunction createQp;
    final NativeFunction modifyQp;
    final NativeFunction destroyQp;

    private LibIbverbs(SymbolLookup library) {
        getDeviceList = NativeFunction.find(library, "ibv_get_device_list");
        freeDeviceList = NativeFunction.find(library, "ibv_free_device_list");
        getDeviceName = NativeFunction.find(library, "ibv_get_device_name");
        openDevice = NativeFunction.find(library, "ibv_open_device");
        closeDevice = NativeFunction.find(library, "ibv_close_device");
        queryDevice = NativeFunction.find(library, "ibv_query_device");
        queryPort = NativeFunction.find(library, "ibv_query_port");
        queryGidTable = NativeFunction.find(library, "_ibv_query_gid_table");
        queryGid = NativeFunction.find(library, "_ibv_query_gid_ex");
        queryPkey = NativeFunction.find(library, "ibv_query_pkey");
        getAsyncEvent = NativeFunction.find(library, "ibv_get_async_event");
        ackAsyncEvent = NativeFunction.find(library, "ibv_ack_async_event");
        eventTypeStr = NativeFunction.find(library, "ibv_event_type_str");
        allocPd = NativeFunction.find(library, "ibv_alloc_pd");
        deallocPd = NativeFunction.find(library, "ibv_dealloc_pd");
        regMr = NativeFunction.find(library, "ibv_reg_mr");
        regMrIova2 = NativeFunction.find(library, "ibv_reg_mr_iova2");
        deregMr = NativeFunction.find(library, "ibv_dereg_mr");
        createCompChannel = NativeFunction.find(library, "ibv_create_comp_channel");
        destroyCompChannel = NativeFunction.find(library, "ibv_destroy_comp_channel");
        createCq = NativeFunction.find(library, "ibv_create_cq");
        destroyCq = NativeFunction.find(library, "ibv_destroy_cq");
        getCqEvent = NativeFunction.find(library, "ibv_get_cq_event");
        ackCqEvents = NativeFunction.find(library, "ibv_ack_cq_events");
        createQp = NativeFunction.find(library, "ibv_create_qp");
        modifyQp = NativeFunction.find(library, "ibv_modify_qp");
        destroyQp = NativeFunction.find(library, "ibv_destroy_qp");
    }

    @SuppressWarnings("restricted")
    static LibIbverbs load() throws FabricException {
        try {
            return new LibIbverbs(SymbolLookup.libraryLookup(FILE, Arena.global()));
        } catch (IllegalArgumentException e) {
            Headroom.needRoomForLibrary();
            throw new FabricException(
                    "load " + FILE,
                    Errno.ENOENT,
                    "not found; install rdma-core (on Debian and Ubuntu, libibverbs1 and ibverbs-providers)");
        } catch (NoSuchElementException e) {
            throw new FabricException(
                    "load " + FILE, Errno.ENOSYS, "rdma-core 32 or newer is needed (" + e.getMessage() + ")");
        }
    }
}
