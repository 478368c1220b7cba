package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.Transition;
import org.jspecify.annotations.Nullable;

/** The verbs states that a queue pair goes through. */
enum QueuePairState {
    RESET,
    INIT,
    RTR,
    RTS,
    ERROR;

    /** Returns the state that a transition leads to from here, or null if it is not legal. */
    @Nullable
    QueuePairState after(Transition transition) {
        return switch (transition) {
            case Transition.Init _ -> this == RESET ? INIT : null;
            case Transition.ReadyToReceive _ -> this == INIT ? RTR : null;
            case Transition.ReadyToSend _ -> this == RTR ? RTS : null;
            case Transition.Fail _ -> ERROR;
        };
    }
}
