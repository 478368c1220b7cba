package dev.hawser.spi.eventloop;

import java.net.InetSocketAddress;
import java.util.function.Function;

/**
 * A client that a listener has admitted, and that has no event loop yet. RDMA is set up only in {@link #open}, since a
 * queue pair stays for life on the loop that creates it. Until then the listener's node owns the socket.
 */
public interface Arrival {
    InetSocketAddress localAddress();

    InetSocketAddress remoteAddress();

    /**
     * Opens a pipe to the client. Call it on the thread of {@code target}. A client that does not speak Hawser goes to
     * {@code plain} instead.
     */
    Pipe.Attempt open(EmbeddedNode target, Pipe.Events events, Function<PlainSocket, Pipe.Attempt> plain);

    /** Drops the client, from any thread. */
    void close();
}
