package dev.hawser;

import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/**
 * A listening port. It runs handshakes by itself, and owns each connection until the application has accepted it.
 * Accepted connections belong to the node, and outlive the listener.
 *
 * <p>Thread-safe, and owned by the node. A handshake ends within {@link Option#HANDSHAKE_TIMEOUT}; one that fails is
 * logged and counted, and no {@code accept} sees it.
 */
public interface Listener extends AutoCloseable {
    /** Returns the bound address, with the port that the system chose if 0 was asked for. */
    InetSocketAddress address();

    /**
     * Waits for the next connection, with no deadline.
     *
     * @throws HawserException.Closed if the listener is closed
     */
    Connection accept() throws HawserException, InterruptedException;

    /**
     * Like {@link #accept()}, with a deadline.
     *
     * @throws HawserException.Timeout if the time passed; the listener is unharmed
     */
    Connection accept(Duration timeout) throws HawserException, InterruptedException;

    /**
     * Hands every waiting and future connection to {@code handler}, on that connection's loop. An exception from it
     * aborts that connection. It can be set once; setting it again, or {@code accept}, then throws
     * {@link IllegalStateException}.
     */
    void onAccept(Consumer<Connection> handler);

    /**
     * Aborts the connections not yet accepted, and returns once the port can be bound again. It waits for no peer. On a
     * loop thread it only starts the close.
     */
    @Override
    void close();

    /** Starts {@link #close}, and completes when it is done. */
    CompletableFuture<Void> closeAsync();

    /**
     * Closes the listener, and {@linkplain Connection#drain drains} every connection that it accepted. Does not wait. The future completes when they have all ended, however that was.
     */
    CompletableFuture<Void> drain(Duration timeout);
}
