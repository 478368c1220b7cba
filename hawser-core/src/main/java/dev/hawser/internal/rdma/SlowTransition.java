package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.fabric.Transition;
import org.jspecify.annotations.Nullable;

/**
 * A queue pair transition that runs on another thread. On RoCE the transition to RTR looks up the peer's MAC address,
 * and if the peer is unreachable the call blocks until the kernel's deadline of 1 s. The queue pair owns this object,
 * so it is not destroyed before the call has returned. Nothing else uses a queue pair while it is in INIT.
 */
final class SlowTransition extends BlockingCall {
    /** What follows the transition, on the loop. */
    interface Next {
        void run() throws FabricException;
    }

    private final QueuePair queuePair;
    private final QueuePairHandle handle;
    private final Transition transition;
    private final Next next;

    private SlowTransition(QueuePair queuePair, Transition transition, Next next) {
        super(queuePair.loop(), "transition");
        this.queuePair = queuePair;
        this.handle = queuePair.handle();
        this.transition = transition;
        this.next = next;
    }

    /** A failure, of the transition or of {@code next}, fails the queue pair. */
    static void start(QueuePair queuePair, Transition transition, Next next) {
        queuePair.adopt(new SlowTransition(queuePair, transition, next)).start();
    }

    @Override
    void call() throws FabricException {
        handle.modify(transition);
    }

    @Override
    void returned(@Nullable Throwable failure) {
        if (!queuePair.isOpen()) {
            return;
        }
        if (failure != null && !(failure instanceof FabricException)) {
            queuePair.fail(RdmaUnavailableException.from(failure, loop()).reason());
            return;
        }
        try {
            queuePair.moved(transition, (FabricException) failure);
            next.run();
        } catch (FabricException | RuntimeException | Error e) {
            queuePair.fail(RdmaUnavailableException.from(e, loop()).reason());
        }
    }
}
