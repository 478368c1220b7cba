package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.CmChannel;
import dev.hawser.internal.fabric.DeviceContext;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Verbs;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The device list, which libibverbs reads afresh on every call. */
record IbvDevices(LibIbverbs lib) implements Verbs {
    @Override
    public List<String> deviceNames() throws FabricException {
        try (DeviceList list = new DeviceList(lib)) {
            List<String> names = List.copyOf(list.byName.keySet());
            if (names.isEmpty()) {
                Headroom.needDescriptors(); // A shortage may have begun during the call.
            }
            CmLibrary.PROCESS.notice(names);
            return names;
        }
    }

    @Override
    public DeviceContext open(String deviceName) throws FabricException {
        try (DeviceList list = new DeviceList(lib)) {
            Long device = list.byName.get(deviceName);
            if (device == null) {
                throw new FabricException("ibv_open_device " + deviceName, Errno.ENODEV);
            }
            return IbvDeviceContext.open(lib, device, deviceName);
        }
    }

    @Override
    public CmChannel openCmChannel() throws FabricException {
        Headroom.needDescriptors();
        return RdmaCmChannel.open(lib);
    }

    /** One reading of the list. Its pointers are valid until it is closed; an open context keeps its own device. */
    private static final class DeviceList implements AutoCloseable {
        final Map<String, Long> byName = new TreeMap<>();
        private final LibIbverbs lib;
        private final long list;

        DeviceList(LibIbverbs lib) throws FabricException {
            this.lib = lib;
            Headroom.needDescriptors();
            try (Scratch count = new Scratch(Integer.BYTES)) {
                list = count.call(lib.getDeviceList, count.address, 0, 0, 0);
                if (list == 0) {
                    // ENOSYS: the kernel's RDMA modules are not loaded, so there are no devices yet.
                    if (count.errno() != Errno.ENOSYS) {
                        throw count.failure(lib.getDeviceList);
                    }
                    return;
                }
                for (long i = 0; i < Raw.INT.get(count.address); i++) {
                    long device = Raw.LONG.get(list + i * Long.BYTES);
                    byName.put(Raw.string(lib.getDeviceName.call(device)), device);
                }
            }
        }

        @Override
        public void close() {
            if (list != 0) {
                lib.freeDeviceList.call(list);
            }
        }
    }
}
