package dev.hawser.examples.frameworks;

import java.util.function.UnaryOperator;

/** A server, and a client whose {@link #apply} gets its bytes back from that server. */
public interface Echo extends UnaryOperator<byte[]>, AutoCloseable {
    int port();

    @Override
    void close();
}
