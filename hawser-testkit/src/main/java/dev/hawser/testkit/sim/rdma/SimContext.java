package dev.hawser.testkit.sim.rdma;

import dev.hawser.internal.fabric.CompletionChannel;
import dev.hawser.internal.fabric.DeviceContext;
import dev.hawser.internal.fabric.DeviceEvent;
import dev.hawser.internal.fabric.DeviceInfo;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.GidEntry;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.PortInfo;
import dev.hawser.internal.fabric.ProtectionDomain;
import dev.hawser.testkit.sim.os.Call;
import dev.hawser.testkit.sim.os.Hazard;
import dev.hawser.testkit.sim.os.Kind;
import dev.hawser.testkit.sim.os.SimHandle;
import dev.hawser.testkit.sim.os.SimPollable;
import dev.hawser.testkit.sim.os.SimProcess;
import java.util.ArrayDeque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An open device and its asynchronous events. */
final class SimContext extends SimPollable implements DeviceContext {
    private static final long EVENT_LATENCY_NS = 5_000;

    private record Pending(DeviceEvent event, SimHandle about) {}

    final Device device;
    private final ArrayDeque<Pending> events = new ArrayDeque<>();

    SimContext(SimProcess process, Device device) {
        super(process, Kind.CONTEXT);
        this.device = device;
        device.contexts().add(this);
    }

    void raise(DeviceEvent event) {
        raise(event, this);
    }

    /** Raises an event, which the kernel withdraws if the handle that it is about is destroyed first. */
    void raise(DeviceEvent event, SimHandle about) {
        Runnable add = () -> {
            if (!about.isClosed()) {
                events.add(new Pending(event, about));
                signal();
            }
        };
        world.hardwareAfter(world.latencyNs(EVENT_LATENCY_NS), add);
        if (world.strikes(Hazard.REPEATED_EVENT)) {
            world.hardwareAfter(world.latencyNs(10 * EVENT_LATENCY_NS), add);
        }
    }

    void withdrawEvents(SimHandle about) {
        events.removeIf(pending -> pending.about == about);
    }

    /** Fails a call that needs the device, once that has been removed. */
    void needDevice(Call call) throws FabricException {
        if (device.isRemoved()) {
            throw process.failure(call, device.profile().software() ? Errno.ENODEV : Errno.EIO);
        }
        if (call == Call.CREATE_QUEUE_PAIR && !device.hasReliableConnections()) {
            throw process.failure(call, Errno.EOPNOTSUPP);
        }
    }

    /** Fails a call after a hardware removal. A removed software device still serves what is open. */
    void needHardware(Call call) throws FabricException {
        if (!device.profile().software()) {
            needDevice(call);
        }
    }

    /** Charges whole pages to the memlock limit, and returns the charge. */
    long pin(Call call, long bytes) throws FabricException {
        int page = process.machine().pageSize();
        long charge = Math.ceilDiv(bytes, page) * page;
        if (!process.pinned().allows(charge)) {
            throw process.failure(call, Errno.ENOMEM);
        }
        process.pinned().add(charge);
        return charge;
    }

    /** Returns the size of a ring as mlx5 lays it out, or 0 on a device that pins none. */
    long ringBytes(int entries, int entryBytes) {
        return device.profile().software() ? 0 : (long) Integer.highestOneBit(2 * entries - 1) * entryBytes;
    }

    @Override
    public DeviceInfo info() {
        return device.info();
    }

    @Override
    public PortInfo queryPort(int port) throws FabricException {
        return query(Call.QUERY_PORT, port).info();
    }

    @Override
    public List<GidEntry> queryGids(int port) throws FabricException {
        return query(Call.QUERY_GIDS, port).gids();
    }

    @Override
    public List<Integer> queryPartitionKeys(int port) throws FabricException {
        return query(Call.QUERY_PARTITION_KEYS, port).partitionKeyTable();
    }

    private Port query(Call call, int port) throws FabricException {
        enter(call);
        needDevice(call);
        if (!device.hasPort(port)) {
            throw process.failure(call, Errno.EINVAL);
        }
        return device.port(port);
    }

    @Override
    public @Nullable DeviceEvent nextEvent() throws FabricException {
        enter(Call.DEVICE_EVENT);
        Pending next = events.poll();
        if (next == null) {
            return null;
        }
        world.log(this, "reports", next.event);
        return next.event;
    }

    @Override
    public ProtectionDomain allocateDomain() throws FabricException {
        enter(Call.ALLOCATE_DOMAIN);
        needDevice(Call.ALLOCATE_DOMAIN);
        return new SimDomain(process, this);
    }

    @Override
    public CompletionChannel createChannel() throws FabricException {
        enter(Call.CREATE_CHANNEL);
        needDevice(Call.CREATE_CHANNEL);
        process.needDescriptors(Call.CREATE_CHANNEL, Kind.CHANNEL);
        return new SimChannel(process, this);
    }

    @Override
    protected int readiness() {
        return events.isEmpty() ? 0 : Poller.READABLE;
    }

    @Override
    protected void release() {
        device.contexts().remove(this);
    }
}
