package dev.hawser.interop.easyrdma;

import java.lang.foreign.MemorySegment;

/**
 * A buffer that is lent until it is queued or released. Doing either a second time throws
 * {@link IllegalStateException}. The session owns the buffer. Any thread may queue or release it, and no method waits.
 */
public interface SendRegion extends AutoCloseable {
    /** Returns the whole buffer, which holds earlier traffic. It must not be used once the loan has ended. */
    MemorySegment segment();

    /** Like {@link #queue(int, Completion)}, with nobody to tell. */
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

    /** Gives it back unsent. */
    void release();

    /** Releases it, unless it has been queued or released. */
    @Override
    void close();
}
