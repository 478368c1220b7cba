package dev.hawser.interop.easyrdma;

import java.lang.foreign.MemorySegment;

/**
 * One message, in a buffer that is lent until it is released. The session owns the buffer, and can receive nothing else
 * in it meanwhile. Any thread may release it, and no method waits.
 */
public interface ReceivedRegion extends AutoCloseable {
    /**
     * Returns exactly the message's bytes. They must not be used once it is released.
     *
     * @throws IllegalStateException if it has been
     */
    MemorySegment segment();

    /**
     * Offers the buffer to the sender again, if that is still connected.
     *
     * @throws IllegalStateException the second time
     */
    void release();

    /** Releases it, unless that has been done. */
    @Override
    void close();
}
