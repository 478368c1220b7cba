package dev.hawser.interop.easyrdma;

import java.lang.foreign.MemorySegment;

/** A buffer that is lent until it is queued or released. Doing either a second time throws {@link IllegalStateException}. */
public interface SendRegion extends AutoCloseable {
    /** Returns the whole buffer, which holds earlier traffic. It must not be used once the loan has ended. */
    MemorySegment segment();

    /** Like {@link #queue(int, Completion)}, with nobody to tell. */
    default void queue(int size) throws EasyRdmaException {
        queue(size, (_, _) -> {});
    }

    /**
     * Sends the first {@code size} bytes as one message, in the order queued. It never waits. If it throws, the caller still holds the
     * region, and {@code completion} is not called.
     */
    void queue(int size, Completion completion) throws EasyRdmaException;

    /** Gives it back unsent. */
    void release();

    /** Releases it, unless it has been queued or released. */
    @Override
    void close();
}
