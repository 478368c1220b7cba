package dev.hawser.internal.remote;

import dev.hawser.Option;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.rdma.QueuePair;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One end of a queue pair for one-sided work. It closes only once the device has let go of all memory. */
abstract class OneSidedChannel<Q extends QueuePair> extends Owner implements QueuePair.Events {
    final RemoteMemory remote;
    final Timer deadline = timer(this::onDeadline);

    private final int rail;
    private @Nullable Q queuePair;
    private boolean inUse;
    private String cause = "its connection ended";

    OneSidedChannel(RemoteMemory remote, String kind, int rail) {
        super(remote.loop(), kind);
        this.remote = remote;
        this.rail = rail;
    }

    /** The device has let go of all memory. */
    abstract void afterFence();

    @Override
    public final void onFailure(String why, boolean byPeer) {
        fail(why);
    }

    @Override
    public final void onFenced() {
        // Later, since a queue pair may close in the middle of a call to it.
        loop().execute(() -> guarded(this::letGo));
    }

    final int randomPsn() {
        return (int) remote.connection().random();
    }

    /** Adopts and creates the queue pair, which has the upgrade timeout to get connected. */
    final Q open(Q created) throws FabricException {
        adopt(created);
        queuePair = created;
        inUse = true;
        deadline.after(remote.options().get(Option.UPGRADE_TIMEOUT).toNanos());
        created.open();
        return created;
    }

    final Q queuePair() {
        return Objects.requireNonNull(queuePair);
    }

    final boolean canSend() {
        return isOpen() && queuePair != null && queuePair.canSend();
    }

    /** Posts what is staged. */
    final void post() {
        queuePair().postOrFail();
    }

    /** Closes it. The first cause counts. */
    final void fail(@Nullable String why) {
        if (isOpen()) {
            cause = String.valueOf(why);
            close();
        }
    }

    final String cause() {
        return cause;
    }

    final void onRailDown(int dead) {
        if (dead == rail) {
            fail("the RDMA path beside it went down");
        }
    }

    @Override
    protected void stop() {
        if (queuePair != null) {
            queuePair.close();
        }
    }

    @Override
    protected boolean settled() {
        return !inUse;
    }

    @Override
    protected final void crashed(Throwable error) {
        remote.connection().crashed(error);
    }

    private void letGo() {
        inUse = false;
        afterFence();
        advance();
    }

    private void onDeadline() {
        if (queuePair().outstanding() == 0 && !queuePair().canSend()) {
            fail("its queue pair was not connected within the upgrade-timeout");
        }
    }
}
