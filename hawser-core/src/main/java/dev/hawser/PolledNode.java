package dev.hawser;

import java.time.Duration;

/**
 * A node with no loop thread: it works only inside {@link #poll}, and its handlers run there. Open one with
 * {@link Node#openPolled}.
 *
 * <p>The first thread that polls becomes the node's loop thread until the node closes, also between its polls. What
 * that thread sends is therefore never handed over to another thread, and it must use the non-blocking methods, as a
 * handler does. Only this node's {@code connect} and {@code close} may block on that thread, because they poll. Other
 * threads use the node as they would any other.
 *
 * <p>If the node is not polled for {@link Option#PEER_TIMEOUT}, its peers consider it dead.
 */
public interface PolledNode extends Node {
    /**
     * Receives, runs handlers and sends what is waiting, once and without blocking.
     *
     * @return the amount of work done; 0 if there was nothing to do
     * @throws IllegalStateException in a handler, or on another thread than the one that polled first
     */
    int poll();

    /** Like {@link #poll()}, but first sleeps until there is work, for at most that long. It may return 0 sooner. */
    int poll(Duration longestWait);
}
