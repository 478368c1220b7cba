package dev.hawser;

import java.util.concurrent.CompletableFuture;

/**
 * One peer's access to one range of memory. A {@link Lease} owns it.
 *
 * <p>Thread-safe. It also ends when its region or its connection does. Once it has ended, the peer's accesses fail with
 * {@link HawserException.Denied}.
 */
public interface Exposure extends AutoCloseable {
    /** Returns what the peer needs for {@link Connection#read} and {@link Connection#write}. */
    RemoteKey key();

    /**
     * Ends the access without waiting for the lease to end, and returns once the peer cannot touch the memory. It needs
     * nothing from the peer, and waits at most 10 s for the loop.
     *
     * @throws IllegalStateException on a loop thread, which cannot wait; or if a handler keeps a loop from finishing
     */
    @Override
    void close();

    /** Starts {@link #close}, and completes when the peer cannot touch the memory. */
    CompletableFuture<Void> closeAsync();
}
