package dev.hawser.interop.ceph;

import dev.hawser.HawserException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * A listening port, which the node owns. It runs handshakes by itself, and owns each stream until the stream is
 * accepted. A client whose handshake fails is logged and counted, and harms no other.
 *
 * <p>Thread-safe. A handshake ends within {@link dev.hawser.Option#HANDSHAKE_TIMEOUT}. Accepted streams belong to the
 * node, and outlive the listener.
 */
public interface CephListener extends AutoCloseable {
    /** Returns the bound address, with the port that the system chose if 0 was asked for. */
    InetSocketAddress address();

    /**
     * Waits for the next stream.
     *
     * @throws HawserException.Timeout if the time passed; the listener is unharmed
     * @throws HawserException.Closed if the listener is closed
     */
    CephStream accept(Duration timeout) throws HawserException, InterruptedException;

    /** Like {@link #accept}, without waiting. Cancelling the future withdraws the call. */
    CompletableFuture<CephStream> acceptAsync(Duration timeout);

    /**
     * Aborts the streams not yet accepted, and returns once the port is free. On a loop thread it only starts the
     * close.
     */
    @Override
    void close();

    /** Starts {@link #close}, and completes when it is done. */
    CompletableFuture<Void> closeAsync();
}
