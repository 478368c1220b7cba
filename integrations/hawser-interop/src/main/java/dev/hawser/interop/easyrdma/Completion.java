package dev.hawser.interop.easyrdma;

import org.jspecify.annotations.Nullable;

/**
 * Receives the outcome of one queued region, once, on the loop. It must not block. A session's completions are called
 * in the order queued, and none reports a success after one has reported a failure. Whatever a completion throws aborts
 * the session.
 */
@FunctionalInterface
public interface Completion {
    /**
     * Called once the device no longer accesses the region. {@code failure} is null if its {@code bytes} were sent
     * or received.
     */
    void onDone(@Nullable EasyRdmaException failure, int bytes) throws Exception;
}
