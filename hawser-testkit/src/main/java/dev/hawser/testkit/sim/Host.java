package dev.hawser.testkit.sim;

import dev.hawser.internal.fabric.NetInterface;
import dev.hawser.testkit.sim.os.Machine;
import dev.hawser.testkit.sim.os.SimProcess;
import dev.hawser.testkit.sim.rdma.Device;
import dev.hawser.testkit.sim.rdma.Port;
import dev.hawser.testkit.sim.rdma.Profile;
import dev.hawser.testkit.sim.rdma.Switch;
import dev.hawser.testkit.sim.tcp.TcpNetwork;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/** A simulated computer, to which a test adds interfaces and devices, and on which it starts processes. */
public final class Host {
    private final Machine machine;
    private final TcpNetwork tcp;
    private final Switch rdma;
    private final List<Device> devices = new ArrayList<>();
    private final Map<InetAddress, Port> ports = new HashMap<>();
    private int interfaces;
    private int processes;

    Host(Machine machine, TcpNetwork tcp, Switch rdma) {
        this.machine = machine;
        this.tcp = tcp;
        this.rdma = rdma;
    }

    public Machine machine() {
        return machine;
    }

    /** Adds a device with one port, named after its driver with the lowest free number, such as {@code mlx5_0}. */
    public Device addDevice(Profile profile) {
        devices.removeIf(device -> !device.holdsName());
        for (int number = 0; ; number++) {
            String name = profile.driver() + "_" + number;
            if (devices.stream().noneMatch(device -> device.name().equals(name))) {
                Device device = new Device(rdma, machine, name, profile);
                device.addPort();
                devices.add(device);
                return device;
            }
        }
    }

    /** Returns the first device. */
    public Device device() {
        return devices.getFirst();
    }

    /** Replaces the first device, which has been removed, with a new one that has the host's first address. */
    public Device replaceDevice() {
        Device device = addDevice(device().profile());
        devices.addFirst(devices.removeLast());
        addAddress(address().getHostAddress(), device.port(1), 0);
        return device;
    }

    /** Adds an address on an Ethernet interface that has no RDMA device. */
    public NetInterface addAddress(String literal) {
        return addInterface(InetAddress.ofLiteral(literal), "020000000001", 0);
    }

    /** Adds an address on a new interface of a port, which is IPoIB on InfiniBand. VLAN 0 is untagged. */
    public NetInterface addAddress(String literal, Port port, int vlan) {
        return addAddress(literal, port, vlan, 0);
    }

    /** Adds an address on an IPoIB interface of a partition. */
    public NetInterface addAddressInPartition(String literal, Port port, int partitionKey) {
        return addAddress(literal, port, 0, partitionKey);
    }

    private NetInterface addAddress(String literal, Port port, int vlan, int partitionKey) {
        InetAddress address = InetAddress.ofLiteral(literal);
        NetInterface added = addInterface(address, port.hardwareAddress(), partitionKey);
        port.addGids(address, added, vlan);
        ports.put(address, port);
        return added;
    }

    private NetInterface addInterface(InetAddress address, String hardwareAddress, int partitionKey) {
        NetInterface added = new NetInterface("net" + interfaces, interfaces + 2, hardwareAddress, partitionKey);
        interfaces++;
        machine.addAddress(address, added);
        return added;
    }

    /** Returns the first address. */
    public InetAddress address() {
        return machine.addresses().getFirst();
    }

    /** Returns the address of a rail. The first address is rail 0. */
    public InetAddress address(int rail) {
        return machine.addresses().get(rail);
    }

    public int rails() {
        return machine.addresses().size();
    }

    /** Returns the port behind a rail's address. */
    public Port port(int rail) {
        return Objects.requireNonNull(ports.get(address(rail)), "no device is behind that address");
    }

    /** Silently loses all packets of one rail, TCP and RDMA alike. */
    public void cut(int rail) {
        machine.cut(address(rail));
        Optional.ofNullable(ports.get(address(rail))).ifPresent(port -> port.silent(true));
    }

    public void mend(int rail) {
        machine.mend(address(rail));
        Optional.ofNullable(ports.get(address(rail))).ifPresent(port -> port.silent(false));
    }

    /** Starts a process, and returns the fabric as it sees it. */
    public SimFabric newProcess() {
        String name = processes++ == 0 ? machine.toString() : machine + "." + processes;
        return new SimFabric(new SimProcess(machine, name), tcp, rdma, devices);
    }

    /** Drops one kind of traffic between two hosts, in both directions. */
    public void partition(Host other, Machine.Traffic traffic) {
        machine.block(other.machine, traffic);
        other.machine.block(machine, traffic);
    }

    /** Lifts all blocks on the two hosts' traffic. */
    public void heal(Host other) {
        machine.unblock();
        other.machine.unblock();
    }

    @Override
    public String toString() {
        return machine.toString();
    }
}
