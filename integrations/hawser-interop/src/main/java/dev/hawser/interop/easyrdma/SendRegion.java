package dev.hawser.interop.easyrdma;

import java.lang.foreign.MemorySegment;

/**
 * An acquired send buffer, which the caller holds until it queues or releases it. Doing either a second time throws
 * {@link IllegalStateException}. The session owns the buffer. Any thread may queue or release it, and no method waits.
 */
public interface SendRegion extends AutoCloseable {
    /**
     * Returns the whole buffer, which still contains earlier traffic. It must not be used once the region is queued
     * or released.
     */
    MemorySegment segment();

    /** Like {@link #queue(int, Completion)}, without a completion. */
    default void queue(int size) throws EasyRdmaException {
        queue(size, (_, _) -> {});
    }

    /**
     * Sends the first {@code size} bytes as one message, in the order queued. It never waits. If it throws, the caller
     * still holds the region, and {@code completion} is not called.
     *
     * @throws EasyRdmaException if the session has ended, or this message ends it by being too large
     * @throws IllegalArgumentException if {@code size} is not within the buffer
     */
    void queue(int size, Completion completion) throws EasyRdmaException;

    /** Returns the buffer to the session without sending it. */
    void release();

    /** Releases the region, unless it has been queued or released. */
    @Override
    void close();
}
