package dev.hawser.testkit.sim.rdma;

import dev.hawser.internal.fabric.CmChannel;
import dev.hawser.internal.fabric.DeviceContext;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Verbs;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.os.SimProcess;
import dev.hawser.testkit.sim.tcp.TcpNetwork;
import java.util.List;

/** A machine's devices, as one process sees them. */
public final class SimVerbs implements Verbs {
    private final SimProcess process;
    private final List<Device> devices;
    private final Switch network;
    private final TcpNetwork tcp;

    /** The list is the machine's own, so that devices added later show. */
    public SimVerbs(SimProcess process, List<Device> devices, Switch network, TcpNetwork tcp) {
        this.network = network;
        this.tcp = tcp;
        this.process = process;
        this.devices = devices;
    }

    @Override
    public List<String> deviceNames() throws FabricException {
        process.enter(Call.LIST_DEVICES);
        return devices.stream()
                .filter(device -> !device.isRemoved())
                .map(Device::name)
                .sorted()
                .toList();
    }

    @Override
    public DeviceContext open(String deviceName) throws FabricException {
        process.enter(Call.OPEN_DEVICE);
        process.needDescriptors(Call.OPEN_DEVICE, Kind.CONTEXT);
        for (Device device : devices) {
            if (!device.isRemoved() && device.name().equals(deviceName)) {
                device.awaitOpen();
                return new SimContext(process, device);
            }
        }
        throw process.failure(Call.OPEN_DEVICE, Errno.ENODEV);
    }

    @Override
    public CmChannel openCmChannel() throws FabricException {
        process.enter(Call.CM_CREATE_CHANNEL);
        process.needDescriptors(Call.CM_CREATE_CHANNEL, Kind.CM_CHANNEL);
        return new SimCmChannel(process, network.cm, tcp);
    }
}
