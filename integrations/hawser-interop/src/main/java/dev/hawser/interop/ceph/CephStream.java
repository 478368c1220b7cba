package dev.hawser.interop.ceph;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Transport;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ByteChannel;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * Bytes to and from one peer, over a queue pair. Thread-safe, and owned by the node. When it ends, for any reason, all
 * that it holds is released, and what had arrived can still be read until this end closes it.
 *
 * <p>Ceph's protocol has no half-close: either end's close ends both directions. A peer that accepts no bytes for
 * {@link Option#PEER_TIMEOUT} while there is something to send counts as lost. Failures are {@link HawserException}s,
 * but a read or write that begins after this end's close or abort throws
 * {@link java.nio.channels.ClosedChannelException}. An interrupt of a read or a write is an
 * {@link InterruptedIOException} that harms nothing; the buffer's position shows how far a write got.
 */
public interface CephStream extends ByteChannel {
    InetSocketAddress localAddress();

    InetSocketAddress remoteAddress();

    /** Returns the device, port and GID. The transport is always RDMA. */
    Transport transport();

    /** Returns a counter's value for this stream. Bytes count as sent once the peer's device has them. */
    long count(Counter counter);

    /**
     * Waits for bytes for as long as the peer's TCP socket lives. Returns -1 after the last byte before the peer's
     * close.
     */
    @Override
    int read(ByteBuffer into) throws IOException;

    /**
     * Like {@link #read(ByteBuffer)}, but returns 0 once the timeout has passed. With a timeout of zero, any thread may
     * call it.
     */
    int read(ByteBuffer into, Duration timeout) throws IOException;

    /**
     * Copies all remaining bytes for sending, and waits for room if need be. Two writes that overlap may interleave.
     */
    @Override
    int write(ByteBuffer from) throws IOException;

    /**
     * Like {@link #write(ByteBuffer)}, but stops once the timeout has passed. With a timeout of zero, any thread may
     * call it.
     */
    int write(ByteBuffer from, Duration timeout) throws IOException;

    /**
     * Delivers what was written, tells the peer, and releases everything, within {@link Option#CLOSE_TIMEOUT}. On a
     * loop thread it only starts the close. A second call does nothing.
     *
     * @throws HawserException if the peer's device did not take everything that was written
     */
    @Override
    void close() throws IOException;

    /** Starts {@link #close}, and returns {@link #closed}. */
    CompletableFuture<Void> closeAsync();

    /** Ends the stream now, dropping what is unsent. The peer sees an error. Does not wait. */
    void abort();

    /**
     * Completes once all is released: normally if either end closed and all that was written arrived, and otherwise
     * with the cause.
     */
    CompletableFuture<Void> closed();
}
