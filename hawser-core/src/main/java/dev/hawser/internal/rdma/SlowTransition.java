package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.internal.owner.Owner;
import org.jspecify.annotations.Nullable;

/**
 * A transition made away from the loop. On RoCE the step to RTR looks up the peer's MAC address, and if the peer is
 * unreachable the kernel blocks in that until its own deadline of 1 s. This is the queue pair's child, so the queue pair
 * is not destroyed before the call has returned; in INIT nothing else touches it.
 */
final class SlowTransition extends Owner {
    /** What follows the transition, on the loop. */
    interface Next {
        void run() throws FabricException;
    }

    private final QueuePair queuePair;
    private final Transition transition;
    private final Next next;
    private boolean running;

    private SlowTransition(QueuePair queuePair, Transition transition, Next next) {
        super(queuePair.loop(), "transition");
        this.queuePair = queuePair;
        this.transition = transition;
        this.next = next;
    }

    /** A failure, of the transition or of {@code next}, fails the queue pair. */
    static void start(QueuePair queuePair, Transition transition, Next next) {
        SlowTransition slow = queuePair.adopt(new SlowTransition(queuePair, transition, next));
        QueuePairHandle handle = queuePair.handle();
        slow.loop().fabric().offload(() -> slow.call(handle));
        slow.running = true;
    }

    @Override
    protected boolean settled() {
        return !running;
    }

    private void call(QueuePairHandle handle) {
        FabricException failure = new FabricException("ibv_modify_qp", Errno.EIO, "the call ended abruptly");
        try {
            handle.modify(transition);
            failure = null;
        } catch (FabricException e) {
            failure = e;
        } finally {
            FabricException outcome = failure;
            loop().execute(() -> queuePair.guarded(() -> finish(outcome)));
        }
    }

    private void finish(@Nullable FabricException failure) {
        running = false;
        close();
        advance();
        if (queuePair.isOpen()) {
            try {
                queuePair.moved(transition, failure);
                next.run();
            } catch (FabricException e) {
                queuePair.fail(String.valueOf(e.getMessage()));
            }
        }
    }
}
