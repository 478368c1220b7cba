package dev.hawser.internal.remote;

import dev.hawser.Option;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.rdma.QueuePair;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One end of a queue pair for one-sided work. It finishes closing only when the device no longer accesses any memory
 * for that queue pair.
 */
abstract class OneSidedChannel<Q extends QueuePair> extends Owner implements QueuePair.Events {
    final RemoteMemory remote;
    final Timer deadline = timer(this::onDeadline);

    final int rail;
    private @Nullable Q queuePair;
    private boolean awaitingReclaim;
    private String cause = "its connection ended";

    OneSidedChannel(RemoteMemory remote, String kind, int rail) {
        super(remote.loop(), kind);
        this.remote = remote;
        this.rail = rail;
    }

    /** Called once the device no longer accesses any memory for the queue pair. */
    abstract void afterReclaim();

    @Override
    public final void onFailure(String why, boolean byPeer) {
        fail(why);
    }

    @Override
    public final void onReclaimed() {
        // Deferred, because the queue pair may close in the middle of a call that this channel makes to it.
        loop().execute(() -> guarded(this::finishReclaim));
    }

    final int randomPsn() {
        return (int) remote.connection().random();
    }

    /** Adopts and opens the queue pair, which must get connected within the upgrade-timeout. */
    final Q open(Q created) throws FabricException {
        adopt(created);
        queuePair = created;
        awaitingReclaim = true;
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

    /** Closes the channel. Only the first cause is kept. */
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
        return !awaitingReclaim;
    }

    @Override
    protected final void crashed(Throwable error) {
        remote.connection().crashed(error);
    }

    private void finishReclaim() {
        awaitingReclaim = false;
        afterReclaim();
        advance();
    }

    private void onDeadline() {
        if (queuePair().outstanding() == 0 && !queuePair().canSend()) {
            fail("its queue pair was not connected within the upgrade-timeout");
        }
    }
}
