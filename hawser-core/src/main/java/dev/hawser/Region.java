package dev.hawser;

import java.lang.foreign.MemorySegment;
import java.util.concurrent.CompletableFuture;

/**
 * Memory that devices use in place: to expose, to read into, and to write or send from. It comes from
 * {@link Node#allocate} or {@link Node#register}, and the node owns it. It is pinned when a device first uses it, which
 * counts against {@link Option#PINNED_LIMIT}; if pinning is refused, its bytes are copied through messages instead.
 *
 * <p>Thread-safe, though its bytes are not. A transfer, a send or an exposure on a closed region fails with
 * {@link HawserException.Closed}. Only {@link #close} waits.
 */
public interface Region extends AutoCloseable {
    /** Returns the memory. The segment of an allocated region throws on access once the region has closed. */
    MemorySegment segment();

    long size();

    /**
     * Returns a view of a range. It ends with the region, and closing it closes the whole region.
     *
     * @throws IndexOutOfBoundsException if the range is not within this one
     */
    Region slice(long offset, long size);

    /**
     * Refuses further use, ends the region's exposures, and returns once the transfers and sends that use it are over
     * and the devices have released it. Then the memory is freed, or its arena may be closed. On a loop thread it only
     * starts the close.
     *
     * @throws HawserException.Timeout if it is still in use after {@link Option#CLOSE_TIMEOUT}; it is released when
     *     that use ends
     */
    @Override
    void close() throws HawserException;

    /** Starts {@link #close}, and completes when it is done. */
    CompletableFuture<Void> closeAsync();
}
