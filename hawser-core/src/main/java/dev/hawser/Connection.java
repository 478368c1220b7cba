package dev.hawser;

import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;

/**
 * A reliable, ordered link to one peer, over RDMA or TCP. It is also its own default {@link Stream}.
 *
 * <p>The node owns it. When it ends, for any reason, its sockets, queue pairs and buffers are released without the
 * application's help. Messages that had arrived can still be read, until this end calls {@link #close} or {@link
 * #abort}.
 */
public interface Connection extends Stream, Closeable {
    /** Returns what carries the data now, or carried it last. */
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

    /** Returns the size of the largest message that the peer accepts. */
    int maxMessageSize();

    /** Returns a counter's value for this connection. */
    long count(Counter counter);

    /**
     * Delivers what was sent, tells the peer, and releases everything. Unread messages are dropped. It needs nothing
     * from the peer's application, and stops waiting for the peer after {@link Option#CLOSE_TIMEOUT}. On a loop thread
     * it only starts the close. A second call does nothing.
     *
     * @throws HawserException if the peer did not confirm everything that was sent; the connection is closed anyway
     * @throws InterruptedIOException if interrupted, which aborts the connection
     */
    @Override
    void close() throws IOException;

    /** Starts {@link #close}, and returns {@link #closed}. */
    CompletableFuture<Void> closeAsync();

    /** Ends the connection now, dropping what is queued. The peer sees an error. Does not wait. */
    void abort();

    /**
     * Returns a future that completes once the connection has ended and released everything: normally if either end
     * closed it and all that this end sent was confirmed, and otherwise with the {@link HawserException} that ended it.
     */
    CompletableFuture<Void> closed();
}
