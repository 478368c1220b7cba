package dev.hawser;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * A time limit on other resources, called its items. When the lease is revoked or expires, all attached items are
 * closed, and peers lose access to the memory that it exposed. The node owns the lease, and the lease owns its items.
 *
 * <p>Once a lease has begun to end it is never seen as live, and nothing brings it back.
 *
 * <p>Thread-safe. Exposing memory under a lease that has ended fails with {@link HawserException.Closed}. Only
 * {@link #revoke} and {@link #close} wait: up to {@link Option#CLOSE_TIMEOUT} for connections, and as long again for
 * the application's items.
 */
public interface Lease extends AutoCloseable {
    /** Why a lease ended. */
    enum End {
        /** By {@link #revoke}, or because its node closed. */
        REVOKED,
        EXPIRED,
        /** The connection that it was {@linkplain #tieTo tied to} ended. */
        DISCONNECTED
    }

    /**
     * Returns a random number other than 0. Any connected peer that knows this id can pass it to
     * {@link Connection#keepAlive}.
     */
    long id();

    Duration timeToLive();

    /** Returns the time until it expires, or zero once it has begun to end. */
    Duration timeLeft();

    boolean isLive();

    /**
     * Starts the time to live afresh. It takes no lock and allocates nothing.
     *
     * @throws HawserException.Closed if the lease is not live
     */
    void keepAlive() throws HawserException;

    /**
     * Makes this lease the item's owner, and returns the item. A {@link Listener}, {@link Connection}, {@link Peer} or
     * {@link Exposure} has one owner, so attaching takes it from any other lease, and it leaves this lease when it
     * closes. Any other item is closed after those, not on a loop thread, and the lease waits for that close until
     * {@link Option#CLOSE_TIMEOUT}. What the item's {@code close} throws is logged.
     *
     * @throws HawserException.Closed if the lease is not live or the item has closed; the item stays with the caller
     * @throws IllegalArgumentException for an item of another node, and for a connection that a {@link Peer} owns
     */
    <T extends AutoCloseable> T attach(T item) throws HawserException;

    /**
     * Gives an item back to the caller, and returns true. Returns false if it is not attached, or if the lease has
     * begun to end and so will close it.
     *
     * @throws IllegalArgumentException for an {@link Exposure}, which cannot exist without a lease
     */
    boolean detach(AutoCloseable item);

    /**
     * Hands an item to another lease, with no moment at which it belongs to neither.
     *
     * @throws HawserException.Closed if either lease is not live; the item stays where it was
     * @throws IllegalArgumentException if the item is not attached to this lease
     */
    void move(AutoCloseable item, Lease target) throws HawserException;

    /** Returns what is attached now, oldest first. */
    List<AutoCloseable> items();

    /**
     * Makes the lease end when the connection ends, or at once if the connection has already ended. The time to live
     * still applies.
     */
    void tieTo(Connection connection);

    /**
     * Lets one connection's peer read or write a region, until the exposure, this lease, the region or the connection
     * ends. It does not wait. Send the peer the exposure's {@linkplain Exposure#key key}.
     *
     * @throws HawserException.Closed if the lease, the region or the connection has ended
     * @throws IllegalArgumentException if the connection or the region belongs to another node, or a read-only region
     *     is to be written
     */
    Exposure expose(Connection connection, Region region, Access access) throws HawserException;

    /**
     * Ends the lease, and returns once its items are closed and no peer can touch what it exposed. It needs nothing
     * from any peer, is not ended by an interrupt, and may be repeated. Called from the {@code close} of one of
     * this lease's items, it returns at once: the exposures, listeners, connections and peers have closed by then.
     *
     * @throws IllegalStateException on a loop thread, which cannot wait; or if a handler keeps a loop from finishing
     */
    void revoke();

    /** Starts {@link #revoke}, and returns {@link #ended}. */
    CompletableFuture<End> revokeAsync();

    /** Returns a future that completes when all that {@link #revoke} promises holds, however the lease ended. */
    CompletableFuture<End> ended();

    /** The same as {@link #revoke}. */
    @Override
    default void close() {
        revoke();
    }
}
