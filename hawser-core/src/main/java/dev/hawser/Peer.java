package dev.hawser;

import dev.hawser.internal.text.Addresses;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * A named link to another node, which comes up whichever end starts first and comes back after any loss. Both ends
 * listen and both dial, and exactly one connection results. It never gives up by itself.
 *
 * <p>The node owns the {@code Peer}, and the {@code Peer} owns its connection. Closing that connection makes the
 * {@code Peer} set up another.
 *
 * <p>Thread-safe. Each attempt ends within {@link Option#HANDSHAKE_TIMEOUT}, and its failure is an event, not
 * an exception.
 */
public interface Peer extends AutoCloseable {
    /**
     * A pair of addresses. The local one is a literal {@code IP:PORT}. The remote one may have a host name, which is looked up for each dial. The other end has the same pair, swapped, and if either end uses names, both list their routes in the same order. Links with the
     * same local address share its listener. Only {@link Node#peer} checks the addresses.
     */
    record Route(String local, String remote) {
        /** Creates one from socket addresses. An unresolved one is a host name. */
        public Route(InetSocketAddress local, InetSocketAddress remote) {
            this(Addresses.format(local), Addresses.format(remote));
        }
    }

    /** A change of state. Events arrive in order, on a loop thread. Later releases may add kinds. */
    interface Event {}

    /**
     * There is a connection. The handler should start reading from it. The {@code Peer} still owns it.
     *
     * @param restarted whether the other end is a different {@code Peer} object than at the last connection, as after a
     *     restart of its process; false the first time
     */
    record Up(Connection connection, boolean restarted) implements Event {}

    /**
     * The connection has ended. On each of its streams, the messages after the first {@link Stream#confirmed} may or
     * may not have arrived, and are not sent again.
     */
    record Down(Connection connection, HawserException cause) implements Event {}

    /** Listening or dialling failed, and is tried again after the delay. */
    record Retrying(HawserException cause, Duration delay) implements Event {}

    String name();

    /** Returns the connection, if the link is up. */
    Optional<Connection> connection();

    /**
     * Waits until the link is up.
     *
     * @throws HawserException.Timeout if the time passed, with the last failure; the peer keeps trying
     * @throws HawserException.Closed if the peer is closed
     */
    Connection awaitConnection(Duration timeout) throws HawserException, InterruptedException;

    /**
     * Stops trying, closes the connection as {@link Connection#close} does, and returns once everything is released. If
     * this was its listener's last link, the port can be bound again. On a loop thread it only starts the close.
     */
    @Override
    void close();

    /** Starts {@link #close}, and completes when it is done. */
    CompletableFuture<Void> closeAsync();
}
