package dev.hawser.interop.easyrdma;

import org.jspecify.annotations.Nullable;

/**
 * Takes the outcome of one queued region, once, on the loop. It must not block. A session's are called in the order
 * queued, and none hears of a success after one has heard of a failure. Whatever is thrown from it aborts the session.
 */
@FunctionalInterface
public interface Completion {
    /** The device has let go of the region. {@code failure} is null if its {@code bytes} were sent or received. */
    void onDone(@Nullable EasyRdmaException failure, int bytes) throws Exception;
}
