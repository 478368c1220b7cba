package dev.hawser.internal.node;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.connection.Site;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.memory.PinBudget;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.path.SocketBuffers;
import dev.hawser.internal.rdma.Devices;
import dev.hawser.internal.report.Counters;
import java.util.function.LongUnaryOperator;

/** One loop's share of a node: its poller, its buffers and its devices, and the timer that gives back what is idle. */
final class Worker extends Owner {
    private final Site site;
    private final long trimNs;
    private final long restNs;
    private final Timer trim = timer(this::trim);

    Worker(Loop loop, int index, Options options, PinBudget budget, LongUnaryOperator renewals) {
        super(loop, "loop");
        this.trimNs = options.get(Option.IDLE_TRIM).toNanos();
        this.restNs = Math.max(trimNs, options.get(Option.HEARTBEAT).toNanos());
        Signal changed = signal(() -> trim.noLaterThan(loop.nowNs() + trimNs));
        Pool pool = new Pool(loop, options.get(Option.HUGE_PAGES), changed::raise);
        this.site = new Site(
                loop,
                pool,
                new SocketBuffers(pool),
                new Devices(loop, index, options, pool, budget, changed::raise),
                new Counters(null),
                changed::raise,
                renewals);
    }

    /** Adopts the children, once this is in the tree. */
    Worker furnish() {
        adopt(site.pool());
        adopt(site.devices());
        return this;
    }

    Site site() {
        return site;
    }

    /** The devices go before the pool, whose buffers they may still be reading. */
    @Override
    protected void stop() {
        site.devices().close();
    }

    @Override
    protected boolean settled() {
        return site.devices().isClosed();
    }

    @Override
    protected void release() throws FabricException {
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

    /** With nothing left to watch the timer stays off, and an idle loop sleeps for good. */
    private void trim() {
        boolean poolActive = site.pool().trim();
        boolean devicesActive = site.devices().trim();
        if (poolActive || devicesActive) {
            trim.after(trimNs);
        } else if (site.pool().hasChildren() || site.devices().hasChildren()) {
            trim.after(restNs);
        }
    }
}
