package dev.hawser.spi.eventloop;

import java.net.InetSocketAddress;
import java.util.function.Function;

/**
 * A client that a listener has admitted, and that has yet to be given an event loop. RDMA is set up only then, since a
 * queue pair stays for life on the loop that creates it. The listener's node owns the socket meanwhile.
 */
public interface Arrival {
    InetSocketAddress localAddress();

    InetSocketAddress remoteAddress();

    /** Makes a pipe of it, on the target's thread. A client that does not speak Hawser goes to {@code plain} instead. */
    Pipe.Attempt open(EmbeddedNode target, Pipe.Events events, Function<PlainSocket, Pipe.Attempt> plain);

    /** Drops the client, from any thread. */
    void close();
}
