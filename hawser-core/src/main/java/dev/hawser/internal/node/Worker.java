package dev.hawser.internal.node;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.connection.LoopResources;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.memory.MemoryBudget;
import dev.hawser.internal.memory.PinBudget;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.path.SocketBuffers;
import dev.hawser.internal.rdma.Devices;
import dev.hawser.internal.report.Counters;
import dev.hawser.internal.stream.PausedHandlers;
import java.util.function.LongUnaryOperator;

/** One loop's share of a node: its poller, its buffers and its devices, and the timer that gives back what is idle. */
final class Worker extends Owner {
    private static final long IDLE_BYTES = 32 << 20;

    private final LoopResources resources;
    private final long trimNs;
    private final long restNs;
    private final Timer trim = timer(this::trim);

    Worker(Loop loop, int index, Options options, PinBudget budget, MemoryBudget memory, LongUnaryOperator renewals) {
        super(loop, "loop");
        this.trimNs = options.get(Option.IDLE_TRIM).toNanos();
        this.restNs = Math.max(trimNs, options.get(Option.HEARTBEAT).toNanos());
        Signal changed = signal(this::onChange);
        Pool pool = new Pool(loop, options.get(Option.HUGE_PAGES), changed::raise);
        this.resources = new LoopResources(
                loop,
                pool,
                new PausedHandlers(loop, memory),
                new SocketBuffers(pool),
                new Devices(loop, index, options, pool, budget, changed::raise),
                new Counters(),
                changed::raise,
                renewals);
    }

    /** Adopts the children, once this is in the tree. */
    Worker furnish() {
        adopt(resources.pool());
        adopt(resources.devices());
        return this;
    }

    LoopResources resources() {
        return resources;
    }

    /** The devices go before the pool, whose buffers they may still be reading. */
    @Override
    protected void stop() {
        resources.devices().close();
    }

    @Override
    protected boolean settled() {
        return resources.devices().isClosed();
    }

    @Override
    protected void release() throws FabricException {
        resources.pausedHandlers().close();
        loop().stop();
        loop().poller().close();
    }

    /** Closing would stop the loop under all of its connections. */
    @Override
    protected void crashed(Throwable error) {
        loop().errors().report("internal error while giving back idle memory and devices", error);
        if (isOpen()) {
            trim.after(restNs);
        }
    }

    private void onChange() {
        MemoryBudget memory = resources.pausedHandlers().budget();
        // Free buffers of one size must not pile up while the pool grows in another. The first call only marks them.
        if (resources.pool().bytes() > memory.inUse() + Math.max(IDLE_BYTES, memory.limit() / 4)) {
            var _ = resources.pool().trim();
            var _ = resources.pool().trim();
        }
        trim.noLaterThan(loop().nowNs() + trimNs);
    }

    /** With nothing left to watch the timer stays off, and an idle loop sleeps for good. */
    private void trim() {
        boolean poolActive = resources.pool().trim();
        boolean devicesActive = resources.devices().trim();
        if (poolActive || devicesActive) {
            trim.after(trimNs);
        } else if (resources.pool().hasChildren() || resources.devices().hasChildren()) {
            trim.after(restNs);
        }
    }
}
