package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.DeviceInfo;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.linux.Abi.IbvContext;
import dev.hawser.internal.fabric.linux.Abi.IbvDeviceAttr;
import dev.hawser.internal.fabric.linux.Abi.IbvDeviceAttrEx;
import dev.hawser.internal.fabric.linux.Abi.VerbsContext;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Set;

/** Finds out what an open {@code ibv_context} can do. */
final class Capabilities {
    /**
     * The vendor ids of software devices: rxe's in older kernels (0) and newer ones, and siw's. The kernel defines
     * them, and no user-space header has them.
     */
    private static final Set<Integer> SOFTWARE_VENDORS = Set.of(0, 0xff_ffff, 0x62_6d74);

    private Capabilities() {}

    static DeviceInfo query(LibIbverbs lib, long context, String name) throws FabricException {
        try (Scratch scratch = new Scratch(IbvDeviceAttr.SIZE)) {
            long attributes = scratch.address;
            lib.queryDevice.checkReturned(lib.queryDevice.call(context, attributes, 0));
            return new DeviceInfo(
                    name,
                    Abi.IbvDevice.TRANSPORT_TYPE.get(IbvContext.DEVICE.get(context)) == Abi.IBV_TRANSPORT_IWARP,
                    IbvDeviceAttr.PHYS_PORT_CNT.get(attributes),
                    IbvDeviceAttr.MAX_QP_WR.get(attributes),
                    IbvDeviceAttr.MAX_SGE.get(attributes),
                    IbvDeviceAttr.MAX_CQE.get(attributes),
                    IbvDeviceAttr.MAX_QP_RD_ATOM.get(attributes),
                    IbvDeviceAttr.MAX_QP_INIT_RD_ATOM.get(attributes),
                    IbvContext.NUM_COMP_VECTORS.get(context),
                    numaNode(name),
                    hasWindows(lib, context, IbvDeviceAttr.DEVICE_CAP_FLAGS.get(attributes)),
                    hasOnDemandPaging(context),
                    SOFTWARE_VENDORS.contains(IbvDeviceAttr.VENDOR_ID.get(attributes)));
        }
    }

    /**
     * libibverbs may fill in calls that a provider lacks with stubs that always fail, so only allocating a window
     * proves that the device has them.
     */
    private static boolean hasWindows(LibIbverbs lib, long context, int flags) {
        if ((flags & (Abi.IBV_DEVICE_MEM_WINDOW_TYPE_2A | Abi.IBV_DEVICE_MEM_WINDOW_TYPE_2B)) == 0
                || IbvContext.ALLOC_MW.get(context) == 0
                || IbvContext.DEALLOC_MW.get(context) == 0) {
            return false;
        }
        long domain = lib.allocPd.call(context);
        if (domain == 0) {
            return false;
        }
        try {
            long window = IbvWindow.allocator(context).call(domain, Abi.IBV_MW_TYPE_2, 0);
            return window != 0 && (int) IbvWindow.destructor(context).call(window) == 0;
        } finally {
            lib.deallocPd.call(domain); // If this fails, the kernel frees it with the context.
        }
    }

    private static boolean hasOnDemandPaging(long context) throws FabricException {
        if (IbvContext.ABI_COMPAT.get(context) != Abi.__VERBS_ABI_IS_EXTENDED) {
            return false;
        }
        long extended = context - VerbsContext.CONTEXT.offset();
        int needed =
                VerbsContext.CONTEXT.offset() + VerbsContext.CONTEXT.length() - VerbsContext.QUERY_DEVICE_EX.offset();
        if (VerbsContext.SZ.get(extended) < needed || VerbsContext.QUERY_DEVICE_EX.get(extended) == 0) {
            return false;
        }
        NativeFunction query = NativeFunction.at("ibv_query_device_ex", VerbsContext.QUERY_DEVICE_EX.get(extended));
        try (Scratch scratch = new Scratch(IbvDeviceAttrEx.ROOM)) {
            long attributes = scratch.address;
            return (int) scratch.call(query, context, 0, attributes, IbvDeviceAttrEx.ROOM) == 0
                    && hasAll(
                            IbvDeviceAttrEx.ODP_GENERAL_CAPS.get(attributes),
                            Abi.IBV_ODP_SUPPORT | Abi.IBV_ODP_SUPPORT_IMPLICIT)
                    && hasAll(
                            IbvDeviceAttrEx.ODP_RC_CAPS.get(attributes),
                            Abi.IBV_ODP_SUPPORT_SEND | Abi.IBV_ODP_SUPPORT_RECV);
        }
    }

    private static int numaNode(String device) {
        try {
            return Integer.parseInt(
                    Files.readString(java.nio.file.Path.of("/sys/class/infiniband", device, "device/numa_node"))
                            .strip());
        } catch (IOException | NumberFormatException _) {
            return -1; // The device is on no bus, as with a software device.
        }
    }

    private static boolean hasAll(long bits, int wanted) {
        return (bits & wanted) == wanted;
    }
}
