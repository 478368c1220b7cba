package dev.hawser;

import java.time.Duration;

/**
 * A node with no loop thread: it works only inside {@link #poll}, and its handlers run there. Open one with
 * {@link Node#openPolled}.
 *
 * <p>The first thread that polls becomes the node's loop thread until the node closes, also between its polls. So what
 * it sends is never handed over, and it must use the non-blocking forms, as a handler does. Only this node's {@code connect}
 * and {@code close} may block there, because they poll. Other threads use the node as they would any other.
 *
 * <p>Peers take a node that is not polled for {@link Option#PEER_TIMEOUT} for dead.
 */
public interface PolledNode extends Node {
    /**
     * Receives, runs handlers and sends what is waiting, once and without blocking.
     *
     * @return how much it did; 0 if there was nothing to do
     * @throws IllegalStateException in a handler, or on another thread than the one that polled first
     */
    int poll();

    /** Like {@link #poll()}, but first sleeps until there is work, for at most that long. It may return 0 sooner. */
    int poll(Duration longestWait);
}
