package dev.hawser.interop.easyrdma;

import dev.hawser.Counter;
import dev.hawser.Option;
import dev.hawser.Region;
import dev.hawser.Transport;
import java.io.Closeable;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * One end of a one-way flow of messages, which the node owns. It must be configured once, with buffers of its own or
 * with the caller's memory. When the peer disconnects, the session answers at once and releases its queue pair. Its
 * buffers stay until the session is closed.
 *
 * <p>Thread-safe. A call whose timeout passes fails with {@link EasyRdmaException.Reason#TIMEOUT}, and harms nothing.
 * Once the session has ended, calls that need its peer throw an {@link EasyRdmaException} with the reason.
 */
public sealed interface Session extends Closeable permits SendSession, ReceiveSession {
    InetSocketAddress localAddress();

    InetSocketAddress remoteAddress();

    /** Returns the device, port and GID. The transport is always RDMA. */
    Transport transport();

    /** Returns a counter's value for this session. */
    long count(Counter counter);

    /**
     * Allocates and pins {@code count} buffers, from 1 to 1,024, of {@code size} bytes each, from 1 B to 1 GiB. A
     * receiver offers them all to its peer. It waits for no peer, gives the kernel about a minute to pin the memory,
     * and may be repeated if it failed.
     */
    void configure(int size, int count) throws EasyRdmaException, InterruptedException;

    /**
     * Pins the caller's memory, of which up to {@code count} slices can then be {@linkplain #queue queued} at once. The
     * region is in use until the session has {@linkplain #ended ended}.
     */
    void configure(Region memory, int count) throws EasyRdmaException, InterruptedException;

    /** Like {@link #configure(int, int)}, without waiting. Cancelling the future undoes nothing. */
    CompletableFuture<Void> configureAsync(int size, int count);

    /** Like {@link #configure(Region, int)}, without waiting. Cancelling the future undoes nothing. */
    CompletableFuture<Void> configureAsync(Region memory, int count);

    /**
     * Queues a slice of the caller's memory, to be sent as one message or to receive one. It waits while the configured
     * {@code count} of slices are queued. The slice must be left alone until {@code completion} is called. If this
     * method throws, {@code completion} is not called.
     */
    void queue(Region slice, Completion completion, Duration timeout) throws EasyRdmaException, InterruptedException;

    boolean isConnected();

    /** Returns how many regions are queued and have not completed. */
    int queuedBuffers();

    /** Returns how many regions the caller holds. */
    int heldBuffers();

    /** Completes with the reason, once the session is disconnected and every {@link Completion} has been called. */
    CompletableFuture<EasyRdmaException> ended();

    /**
     * Disconnects now, cancels what is queued and wakes every waiter. It does not wait, and the session must still be
     * closed.
     */
    void abort();

    /**
     * Lets the sends that the peer has room for finish, within {@link Option#CLOSE_TIMEOUT}, cancels the rest,
     * disconnects, and frees the buffers, whose segments then throw. It needs nothing from the peer's process. On a
     * loop thread it only starts the close.
     *
     * @throws EasyRdmaException if a queued message was not sent, unless the session was aborted or closed before
     */
    @Override
    void close() throws EasyRdmaException;

    /** Starts {@link #close}, and completes when it is done. */
    CompletableFuture<Void> closeAsync();

    /**
     * Like {@link #closeAsync}, but frees the buffers only once the caller has given all regions back, or the node
     * closes.
     */
    CompletableFuture<Void> closeWhenReleased();
}
