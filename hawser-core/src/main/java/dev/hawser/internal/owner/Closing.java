package dev.hawser.internal.owner;

import dev.hawser.internal.report.Failures;
import java.util.concurrent.CompletableFuture;

/** Closes an owner for the application. */
public final class Closing {
    private Closing() {}

    /**
     * Starts the close, and returns a future for its end. The close is queued as a task even when called on the loop,
     * since the caller may be a handler in the middle of a frame.
     */
    public static CompletableFuture<Void> start(Owner owner) {
        owner.loop().execute(owner::close);
        CompletableFuture<Void> closed = new CompletableFuture<>();
        owner.whenClosed(() -> Failures.settle(closed, null));
        return closed;
    }
}
