package dev.hawser;

import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * Calls any of a set of equal servers, and stays connected to each of them. Thread-safe, and owned by the node.
 *
 * <p>It has one connection to every address of every host name, and dials again with back-off when one ends. It looks the names up again every 10 s and whenever a server fails. A call goes to the server with the fewest open calls. While none is up, the call waits within its timeout.
 *
 * <p>A call is repeated only if it is known not to have run: it was never sent, or the server {@linkplain HawserException.NotRun refused it}. A call whose server died fails with {@link HawserException.Lost}. For the sake of a repeat, {@code callAsync} keeps a copy of the request, which counts against the node's {@link Option#MEMORY_LIMIT}.
 */
public interface Client extends Caller, AutoCloseable {
    /** Returns the connections that take calls now. The client still owns them. */
    List<Connection> connections();

    /** Fails the open calls, and closes the connections. On a loop thread it only starts the close. */
    @Override
    void close();

    /** Starts {@link #close}, and completes when it is done. */
    CompletableFuture<Void> closeAsync();
}
