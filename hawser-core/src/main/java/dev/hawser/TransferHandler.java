package dev.hawser;

import org.jspecify.annotations.Nullable;

/**
 * Takes the outcome of a {@link Connection#startTransfer}, once, on the loop. It must not block. An exception from it
 * aborts the connection.
 */
@FunctionalInterface
public interface TransferHandler {
    /** Called once the device has stopped using the regions. {@code failure} is null if all bytes are in place. */
    void onDone(@Nullable HawserException failure) throws Exception;
}
