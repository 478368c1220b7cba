package dev.hawser.spi.eventloop;

import java.net.InetSocketAddress;

/** A listening port, and the clients that have passed its handshake and that its user has yet to take. */
public interface PipeListener {
    InetSocketAddress address();

    boolean hasArrivals();

    /** Returns the next client, which from now on outlives the listener. The caller must open or close it. */
    Arrival take();

    /** Returns false once it has been closed, by its user or by an operator. */
    boolean isOpen();

    void close();
}
