package dev.hawser.internal.remote;

import dev.hawser.Access;
import dev.hawser.Exposure;
import dev.hawser.HawserException;
import dev.hawser.RemoteKey;
import dev.hawser.internal.loop.WaitQueue;
import dev.hawser.internal.memory.RegionView;
import dev.hawser.internal.owner.Closing;
import dev.hawser.internal.owner.Evictable;
import dev.hawser.internal.owner.Owned;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Units;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * The engine's side of an {@link Exposure}. Its lease owns it, and it also ends when its region or its connection does.
 * It runs on the connection's loop.
 */
final class ExposureState extends Owner implements Evictable {
    final RegionView view;
    final RemoteKey key;

    private final Target target;
    private final Exposure handle = new Handle();

    /** The channels through whose queue pairs the peer may be able to reach the memory. Closing waits until there is none. */
    private final List<TargetChannel> boundOn = new ArrayList<>(1);

    private ExposureState(Target target, RegionView view, RemoteKey key) {
        super(target.loop(), "exposure");
        this.target = target;
        this.view = view;
        this.key = key;
    }

    /** Exposes {@code view} under {@code lease}. Any thread may call it. */
    static Exposure open(Target target, Owner lease, RegionView view, long id, Access access) throws HawserException {
        ExposureState exposed = new ExposureState(target, view, new RemoteKey(id, view.size(), access));
        if (access != Access.READ && view.segment().isReadOnly()) {
            throw new IllegalArgumentException("a read-only region can be exposed only for reading");
        }
        view.regionState().enter();
        if (!lease.tryAdopt(exposed)) {
            view.regionState().leave();
            throw new HawserException.Closed("expose failed: the lease has ended", null);
        }
        if (!view.regionState().remember(exposed) || !target.add(exposed)) {
            exposed.close();
            throw new HawserException.Closed("expose failed: the lease, the region or the connection has ended", null);
        }
        return exposed.handle;
    }

    /** Returns what the peer may do, as a sum of {@code AccessFlags}. */
    int flags() {
        return TransferPiece.flagsOf(key.access());
    }

    void bindOn(TargetChannel channel) {
        boundOn.add(channel);
    }

    /** Called by the channel once the peer can no longer reach the memory through its queue pair. */
    void unbound(TargetChannel channel) {
        boundOn.remove(channel);
        advance();
    }

    @Override
    public AutoCloseable item() {
        return handle;
    }

    @Override
    protected void stop() {
        target.remove(this);
        view.regionState().forget(this);
        List.copyOf(boundOn).forEach(channel -> channel.revoke(this));
    }

    @Override
    protected boolean settled() {
        return boundOn.isEmpty();
    }

    @Override
    protected void release() {
        view.regionState().leave();
    }

    @Override
    protected String detail() {
        return Units.size(key.size()) + " to " + target.peer() + " for " + key.access();
    }

    private final class Handle implements Exposure, Owned {
        @Override
        public RemoteKey key() {
            return key;
        }

        @Override
        public void close() {
            WaitQueue.refuseOnLoop("closing an exposure");
            if (!Failures.awaitUninterruptibly(closeAsync(), Failures.LOOP_GRACE_NS)) {
                throw new IllegalStateException("the exposure has not ended: a handler must be blocking its loop");
            }
        }

        @Override
        public CompletableFuture<Void> closeAsync() {
            return Closing.start(ExposureState.this);
        }

        @Override
        public Owner owner() {
            return ExposureState.this;
        }

        @Override
        public String toString() {
            return "Exposure[" + detail() + "]";
        }
    }
}
