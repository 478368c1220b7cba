package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.WorkStatus;
import dev.hawser.internal.memory.Chunk;

/** What a queue pair tells its user, on the loop. */
public interface QueuePairEvents {
    /** A SEND arrived. The buffer is lent for the call; posting it again keeps it. */
    void onReceive(Chunk buffer, int length);

    /** Send slots have come free. */
    void onSendsDone();

    /** The queue pair has begun to close because of a fault. {@code byPeer} if the peer may have closed its own. */
    void onFailure(String cause, boolean byPeer);

    /** The device has let go: it touches no memory for this queue pair any more. Told once, and last. */
    default void onFenced() {}

    /** A request has failed with a {@link WorkStatus}. {@link #onFailure} follows, unless this closes the queue pair. */
    default void onBadStatus(int status) {}

    /** Told before the set-up acts on it, which it does not if this closes the queue pair. */
    default void onCmEvent(CmEvent event) {}
}
