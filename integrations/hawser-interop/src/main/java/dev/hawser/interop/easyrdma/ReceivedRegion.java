package dev.hawser.interop.easyrdma;

import java.lang.foreign.MemorySegment;

/**
 * One message, in a buffer that the caller holds until it releases the region. The session owns the buffer, and can
 * receive nothing else in it meanwhile. Any thread may release it, and no method waits.
 */
public interface ReceivedRegion extends AutoCloseable {
    /**
     * Returns exactly the message's bytes. They must not be used once the region is released.
     *
     * @throws IllegalStateException if the region has been released
     */
    MemorySegment segment();

    /**
     * Offers the buffer to the sender again, if the sender is still connected.
     *
     * @throws IllegalStateException the second time
     */
    void release();

    /** Releases the region, unless it has been released already. */
    @Override
    void close();
}
