package dev.hawser.internal.remote;

import dev.hawser.Option;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.rdma.Duty;
import dev.hawser.internal.rdma.QueuePair;
import dev.hawser.internal.rdma.QueuePairEvents;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One end of a queue pair for one-sided work. It closes only once the device has let go of all memory. */
abstract class OneSidedChannel extends Owner {
    final Shared shared;
    final Timer deadline = timer(this::onDeadline);

    private final int rail;
    private @Nullable QueuePair queuePair;
    private boolean inUse;
    private String cause = "its connection ended";

    OneSidedChannel(Shared shared, String kind, int rail) {
        super(shared.loop(), kind);
        this.shared = shared;
        this.rail = rail;
    }

    /** Requests of the send queue have completed. */
    abstract void onCompleted();

    /** The device has let go. */
    abstract void onFenced();

    /** Creates the queue pair, which has the upgrade timeout to get connected. */
    final QueuePair open(ConnectionServices.RailEndpoint endpoint, Duty duty) throws FabricException {
        QueuePair created = adopt(new QueuePair(
                endpoint.port(), duty, shared.options(), (int) shared.connection().random(), new QueuePairEvents() {
                    @Override
                    public void onReceive(Chunk buffer, int length) {
                        throw new IllegalStateException("no receive was posted");
                    }

                    @Override
                    public void onSendsDone() {
                        onCompleted();
                    }

                    @Override
                    public void onFailure(String why, boolean byPeer) {
                        fail(why);
                    }

                    @Override
                    public void onFenced() {
                        // Later, since a queue pair may close in the middle of a call to it.
                        loop().execute(() -> guarded(OneSidedChannel.this::letGo));
                    }
                }));
        queuePair = created;
        inUse = true;
        deadline.after(shared.options().get(Option.UPGRADE_TIMEOUT).toNanos());
        created.open();
        return created;
    }

    final QueuePair queuePair() {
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
        shared.connection().crashed(error);
    }

    private void letGo() {
        inUse = false;
        onFenced();
        advance();
    }

    private void onDeadline() {
        if (queuePair().outstanding() == 0 && !queuePair().canSend()) {
            fail("its queue pair was not connected within the upgrade-timeout");
        }
    }
}
