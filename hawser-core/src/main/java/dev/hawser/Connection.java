package dev.hawser;

import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/**
 * A reliable, ordered connection to one peer, over RDMA or TCP. It is also its own default {@link Stream}.
 *
 * <p>The node owns it. When it ends, for any reason, its sockets, queue pairs and buffers are released without the
 * application's help. Messages that had arrived can still be read, until this end calls {@link #close} or
 * {@link #abort}.
 *
 * <p>Thread-safe. A peer that is silent for {@link Option#PEER_TIMEOUT} ends it with {@link HawserException.Lost},
 * which every waiting call then throws.
 */
public interface Connection extends Stream, Closeable {
    /** Returns the transport that carries the data now, or that carried it last. */
    Transport transport();

    /**
     * Returns one of the connection's independent streams, each with its own order, window and send queue. The ends
     * agree on what the numbers mean; there is nothing to open. Stream 0 is the connection itself.
     *
     * @throws IllegalArgumentException if {@code id} is not below both ends' {@link Option#STREAMS}
     */
    Stream stream(int id);

    InetSocketAddress localAddress();

    InetSocketAddress remoteAddress();

    /** Returns the {@link Option#NAME} that the peer gave. */
    String peerName();

    /** Returns the peer's verified certificate and then its chain, or none if it showed none. */
    List<X509Certificate> peerCertificates();

    /** Returns the size of the largest message that the peer accepts. */
    int maxMessageSize();

    /** Fills {@code into} from the peer's memory, as a {@link #transfer} of a single read. */
    default void read(RemoteKey key, long offset, Region into, Duration timeout)
            throws HawserException, InterruptedException {
        transfer(List.of(Transfer.read(key, offset, into)), timeout);
    }

    /** Writes all of {@code from} to the peer's memory, as a {@link #transfer} of a single write. */
    default void write(RemoteKey key, long offset, Region from, Duration timeout)
            throws HawserException, InterruptedException {
        transfer(List.of(Transfer.write(key, offset, from)), timeout);
    }

    /**
     * Reads and writes memory that the peer has {@linkplain Lease#expose exposed}, and returns when all bytes are in
     * place. On RDMA the peer's device serves the transfers by itself; on TCP the peer's loop serves them. Transfers
     * that are under way together, even in one batch, have no order. Those that a failover or a revocation interrupts
     * are repeated.
     *
     * <p>However the call ends, even by a timeout or an interrupt, it returns only once the device has stopped using
     * the local regions, which can take another 500 ms.
     *
     * @throws HawserException.Denied if the peer does not allow one of the transfers
     * @throws HawserException.Timeout if the time passed, and nothing was written; the connection is unharmed
     * @throws HawserException.OutcomeUnknown if the time passed or the connection ended after a write had begun
     * @throws HawserException.Limit if 65,536 transfers are under way already
     */
    void transfer(List<Transfer> batch, Duration timeout) throws HawserException, InterruptedException;

    /** Like {@link #transfer(List, Duration)}, and then sends {@code notice} as a message if all went well. */
    void transfer(List<Transfer> batch, byte[] notice, Duration timeout) throws HawserException, InterruptedException;

    /** Like {@code transfer}, without waiting. Cancelling the future does not end the device's use of the regions. */
    CompletableFuture<Void> transferAsync(List<Transfer> batch, Duration timeout);

    /** Like {@link #transfer(List, byte[], Duration)}, without waiting. */
    CompletableFuture<Void> transferAsync(List<Transfer> batch, byte[] notice, Duration timeout);

    /**
     * Like {@code transferAsync}, but reports the outcome to a handler. On the connection's loop it allocates nothing,
     * except for a read on iWARP. The list can be used again as soon as this method returns. If this method throws, the
     * handler is not called.
     */
    void startTransfer(List<Transfer> batch, Duration timeout, TransferHandler handler) throws HawserException;

    /**
     * Keeps one of the peer's leases alive, by its {@link Lease#id}, and returns its time to live.
     *
     * @throws HawserException.Denied if the peer has no such live lease
     * @throws HawserException.Timeout if the time passed; the connection is unharmed
     * @throws HawserException.Limit if 1,024 keep-alives are unanswered already
     */
    Duration keepAlive(long leaseId, Duration timeout) throws HawserException, InterruptedException;

    /** Like {@link #keepAlive}, without waiting. */
    CompletableFuture<Duration> keepAliveAsync(long leaseId, Duration timeout);

    /**
     * Returns an executor that runs tasks in order on this connection's loop, where its handlers run. A task must not
     * block, and what it throws is logged. Once the node has closed, tasks are
     * {@linkplain java.util.concurrent.RejectedExecutionException rejected}.
     */
    Executor executor();

    /** Returns a counter's value for this connection. */
    long count(Counter counter);

    /**
     * Delivers what was sent, tells the peer, and releases everything. Unread messages are dropped. It waits for as
     * long as the peer keeps taking data, and gives up when there has been no progress for
     * {@link Option#CLOSE_TIMEOUT}. On a loop thread it only starts the close. A later call only waits for the first to finish.
     *
     * @throws HawserException if the peer did not confirm everything that was sent; the connection is closed anyway
     * @throws java.io.InterruptedIOException if interrupted, which aborts the connection if this was the first call
     */
    @Override
    void close() throws IOException;

    /** Starts {@link #close}, and returns {@link #closed}. */
    CompletableFuture<Void> closeAsync();

    /**
     * Takes no new calls from the peer, and closes when those that were taken have been answered, or when the time has passed. The others fail with {@link HawserException.NotRun}. Until the close, messages and this end's own calls go on. Does not wait, and returns {@link #closed}.
     */
    CompletableFuture<Void> drain(Duration timeout);

    /** Ends the connection now, dropping what is queued. The peer sees an error. Does not wait. */
    void abort();

    /**
     * Returns a future that completes once the connection has ended and released everything: normally if either end
     * closed it and all that this end sent was confirmed, and otherwise with the {@link HawserException} that ended it.
     * Each call makes a future that is kept until then, so keep one rather than polling this method.
     */
    CompletableFuture<Void> closed();
}
