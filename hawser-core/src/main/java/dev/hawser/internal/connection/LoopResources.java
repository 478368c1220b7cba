package dev.hawser.internal.connection;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Transport;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.memory.MemoryBudget;
import dev.hawser.internal.memory.PinBudget;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.path.RingPoller;
import dev.hawser.internal.path.SocketBuffers;
import dev.hawser.internal.rdma.Devices;
import dev.hawser.internal.report.Counters;
import dev.hawser.internal.seal.Keys;
import dev.hawser.internal.seal.Seal;
import dev.hawser.internal.stream.PausedHandlers;
import dev.hawser.internal.tls.Certificates;
import java.util.EnumMap;
import java.util.Map;
import java.util.function.LongUnaryOperator;
import org.jspecify.annotations.Nullable;

/** One loop's share of a node: its poller, buffers, devices and counters, and the timer that frees idle ones. */
public final class LoopResources extends Owner {
    private static final long IDLE_BYTES = 32 << 20;

    private final Pool pool;
    private final PausedHandlers pausedHandlers;
    private final SocketBuffers socketBuffers;
    private final RingPoller rings;
    private final Devices devices;
    private final Crowd crowd;
    private final Counters counters = new Counters();
    private final LongUnaryOperator renewLease;
    private final Certificates certificates;

    /** One set for each transport, since a frame of one can make the connection read from another. */
    private final Map<Transport.Kind, Seal.Buffers> sealBuffers = new EnumMap<>(Transport.Kind.class);

    private final long trimNs;
    private final long slowTrimNs;
    private final Signal changed = signal(this::onChange);
    private final Timer trim = timer(this::trim);

    /** {@code index} is the loop's place among the node's. For {@code renewLease}, see {@link #renewLease}. */
    public LoopResources(
            Loop loop,
            int index,
            Options options,
            PinBudget budget,
            MemoryBudget memory,
            Certificates certificates,
            LongUnaryOperator renewLease) {

        super(loop, "loop");
        this.trimNs = options.get(Option.IDLE_TRIM).toNanos();
        this.slowTrimNs = Math.max(trimNs, options.get(Option.HEARTBEAT).toNanos());
        this.pool = new Pool(loop, options.get(Option.HUGE_PAGES), changed::raise);
        this.pausedHandlers = new PausedHandlers(loop, memory);
        this.socketBuffers = new SocketBuffers(pool);
        this.rings = new RingPoller(loop);
        this.devices = new Devices(loop, index, options, pool, budget, changed::raise);
        this.crowd = new Crowd(loop, budget);
        this.certificates = certificates;
        this.renewLease = renewLease;
    }

    /** Adopts the pool and the devices. Call it once this is in the owner tree. */
    public LoopResources adoptChildren() {
        adopt(pool);
        adopt(devices);
        crowd.open();
        return this;
    }

    public Pool pool() {
        return pool;
    }

    public SocketBuffers socketBuffers() {
        return socketBuffers;
    }

    public Devices devices() {
        return devices;
    }

    public Counters counters() {
        return counters;
    }

    /** Returns a number that a peer cannot predict. Any thread may ask. */
    public long random() {
        return loop().fabric().randomLong();
    }

    /** Schedules a trim, because a connection has let go of pooled memory. Any thread may call it. */
    public void trimLater() {
        changed.raise();
    }

    public Certificates certificates() {
        return certificates;
    }

    /** Returns the seal for a new path, or null if it has no key. */
    @Nullable
    Seal seal(Transport.Kind transport, @Nullable Keys path, boolean client) {
        return path == null
                ? null
                : new Seal(
                        loop().fabric(), sealBuffers.computeIfAbsent(transport, _ -> new Seal.Buffers()), path, client);
    }

    Crowd crowd() {
        return crowd;
    }

    RingPoller rings() {
        return rings;
    }

    PausedHandlers pausedHandlers() {
        return pausedHandlers;
    }

    /** Keeps one of the node's leases alive, and returns its time to live in nanoseconds, or 0 if it is not live. */
    long renewLease(long id) {
        return renewLease.applyAsLong(id);
    }

    /** Closes the devices before the pool, because they may still be reading its buffers. */
    @Override
    protected void stop() {
        devices.close();
    }

    @Override
    protected boolean settled() {
        return devices.isClosed();
    }

    @Override
    protected void release() throws FabricException {
        crowd.close();
        pausedHandlers.close();
        loop().stop();
        loop().poller().close();
    }

    /** Logs the error and carries on, because closing would stop the loop that all its connections run on. */
    @Override
    protected void crashed(Throwable error) {
        loop().errors().report("internal error while giving back idle memory and devices", error);
        if (isOpen()) {
            trim.after(slowTrimNs);
        }
    }

    private void onChange() {
        MemoryBudget memory = pausedHandlers.budget();
        // Free buffers of one size must not pile up while the pool grows in another size. Trim twice: the first call
        // marks unused slabs, and the second frees them.
        if (pool.bytes() > memory.inUse() + Math.max(IDLE_BYTES, memory.limit() / 4)) {
            var _ = pool.trim();
            var _ = pool.trim();
        }
        trim.noLaterThan(loop().nowNs() + trimNs);
    }

    /** Frees idle slabs and devices. When none are left the timer stays off, so an idle loop is never woken. */
    private void trim() {
        boolean poolActive = pool.trim();
        boolean devicesActive = devices.trim();
        if (poolActive || devicesActive) {
            trim.after(trimNs);
        } else if (pool.hasChildren() || devices.hasChildren()) {
            trim.after(slowTrimNs);
        }
    }
}
