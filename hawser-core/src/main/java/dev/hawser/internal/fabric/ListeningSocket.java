package dev.hawser.internal.fabric;

import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/** A non-blocking listening TCP socket, readable while a connection waits. */
public interface ListeningSocket extends Pollable {
    InetSocketAddress localAddress();

    /** Returns the next connection, with Nagle's algorithm off, or null if none waits. */
    @Nullable
    StreamSocket accept() throws FabricException;
}
