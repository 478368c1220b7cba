package dev.hawser.testkit.sim;

import dev.hawser.internal.fabric.Aead;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Handle;
import dev.hawser.internal.fabric.ListeningSocket;
import dev.hawser.internal.fabric.LocalIpc;
import dev.hawser.internal.fabric.Memory;
import dev.hawser.internal.fabric.NetInterface;
import dev.hawser.internal.fabric.OpenFile;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.fabric.Verbs;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.SimFile;
import dev.hawser.testkit.sim.os.SimHold;
import dev.hawser.testkit.sim.os.SimMemory;
import dev.hawser.testkit.sim.os.SimPoller;
import dev.hawser.testkit.sim.os.SimProcess;
import dev.hawser.testkit.sim.os.Sleeper;
import dev.hawser.testkit.sim.os.World;
import dev.hawser.testkit.sim.rdma.Device;
import dev.hawser.testkit.sim.rdma.SimVerbs;
import dev.hawser.testkit.sim.rdma.Switch;
import dev.hawser.testkit.sim.shm.SimIpc;
import dev.hawser.testkit.sim.tcp.TcpNetwork;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The fabric of one simulated process. */
public final class SimFabric implements Fabric {
    private static final long OFFLOAD_NS = 50_000;

    private final SimProcess process;
    private final World world;
    private final TcpNetwork tcp;
    private final Verbs verbs;
    private final List<Device> devices;
    private final List<SimPoller> pollers = new ArrayList<>();

    SimFabric(SimProcess process, TcpNetwork tcp, Switch rdma, List<Device> devices) {
        this.process = process;
        this.world = process.world();
        this.tcp = tcp;
        this.verbs = new SimVerbs(process, devices, rdma, tcp);
        this.devices = devices;
    }

    public SimProcess process() {
        return process;
    }

    /** Returns the pollers in the order in which they were opened. */
    List<SimPoller> pollers() {
        return pollers;
    }

    @Override
    public long nanoTime() {
        return world.nowNs();
    }

    @Override
    public void randomBytes(byte[] bytes) {
        world.random().nextBytes(bytes);
    }

    /** Returns 1, so that loops sleep whenever they can, and a lost wake-up shows. */
    @Override
    public int processors() {
        return 1;
    }

    /** Only traces the call, since simulated threads have no CPUs. */
    @Override
    public void bindThread(int cpu) {
        world.log(process, "binds a thread to CPU", cpu);
    }

    @Override
    public Aead newAead() throws GeneralSecurityException {
        return new WatchedAead(Fabric.super.newAead(), world);
    }

    @Override
    public void offload(Runnable blockingCall) {
        // Start a real thread only if a device's call can block. Few can, and a thread costs more than the rest of a
        // short run.
        boolean mayBlock = devices.stream().anyMatch(Device::mayBlock);
        process.runAfter(world.latencyNs(OFFLOAD_NS), mayBlock ? () -> startThread(blockingCall) : blockingCall);
    }

    @Override
    public void offloadAlone(Runnable blockingCall) throws FabricException {
        process.enter(Call.START_THREAD);
        offload(blockingCall);
    }

    private void startThread(Runnable blockingCall) {
        Sleeper.start(process, () -> {
            EngineLog.capture(world);
            blockingCall.run();
        });
    }

    @Override
    public List<InetAddress> resolve(String host) throws FabricException {
        return tcp.resolve(process, host);
    }

    @Override
    public InetAddress sourceFor(InetAddress remote) throws FabricException {
        InetAddress source = process.machine().sourceFor(remote);
        if (source == null) {
            throw new FabricException("find a route", Errno.ENETUNREACH);
        }
        return source;
    }

    @Override
    public Optional<NetInterface> interfaceOf(InetAddress address) {
        return process.machine().interfaceOf(address);
    }

    @Override
    public Memory allocate(long bytes) throws FabricException {
        return SimMemory.allocate(process, bytes);
    }

    @Override
    public Memory allocateHuge(long bytes, int numaNode) throws FabricException {
        world.log(process, "asks for %d huge pages on node %d", bytes / HUGE_PAGE, numaNode);
        if (bytes % HUGE_PAGE != 0) {
            world.violation(process, bytes + " bytes are no whole number of huge pages");
        }
        return allocate(bytes);
    }

    @Override
    public Handle hold(MemorySegment memory) throws FabricException {
        return SimHold.claim(process, memory);
    }

    @Override
    public OpenFile openFile(Path file, long position, int length, boolean mayWait) throws FabricException {
        return SimFile.open(process, file, position + length);
    }

    @Override
    public int pageSize() {
        return process.machine().pageSize();
    }

    @Override
    public long memlockLimit() {
        return process.pinned().maximum();
    }

    @Override
    public Poller openPoller() throws FabricException {
        SimPoller poller = SimPoller.open(process);
        pollers.add(poller);
        return poller;
    }

    @Override
    public StreamSocket connect(InetSocketAddress remote, @Nullable InetSocketAddress from) throws FabricException {
        return tcp.connect(process, remote, from);
    }

    @Override
    public ListeningSocket listen(InetSocketAddress local, int backlog) throws FabricException {
        return tcp.listen(process, local, backlog, false);
    }

    @Override
    public ListeningSocket listenShared(InetSocketAddress local, int backlog) throws FabricException {
        return tcp.listen(process, local, backlog, true);
    }

    @Override
    public LocalIpc localIpc() {
        return new SimIpc(process);
    }

    @Override
    public Verbs verbs() throws FabricException {
        process.enter(Call.LOAD_VERBS);
        return verbs;
    }
}
