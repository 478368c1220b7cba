package dev.hawser.interop.easyrdma;

import dev.hawser.HawserException;
import dev.hawser.interop.easyrdma.EasyRdmaException.Reason;
import dev.hawser.spi.verbs.Waits;
import dev.hawser.spi.verbs.WireException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Carries failures from the engine and its loops to the caller. */
final class Errors {
    private Errors() {}

    /** Returns the same failure with the caller's stack, since one exception cannot serve many threads. */
    static EasyRdmaException during(String operation, EasyRdmaException failure) {
        return new EasyRdmaException(failure.reason(), operation + " failed: " + failure.getMessage());
    }

    static EasyRdmaException of(String what, WireException error) {
        Reason reason = switch (error.kind()) {
            case ADDRESS_IN_USE -> Reason.ADDRESS_IN_USE;
            case BAD_ADDRESS -> Reason.INVALID_ADDRESS;
            case UNREACHABLE -> Reason.UNREACHABLE;
            case SHORTAGE -> Reason.LIMIT;
            case OTHER -> Reason.FAILED;
        };
        return new EasyRdmaException(reason, what + ": " + error.getMessage());
    }

    /** Converts a failure to look up a name or to obtain memory. */
    static EasyRdmaException of(HawserException error) {
        Reason reason = switch (error) {
            case HawserException.Timeout _ -> Reason.TIMEOUT;
            case HawserException.Closed _ -> Reason.CANCELLED;
            case HawserException.Limit _ -> Reason.LIMIT;
            default -> Reason.INVALID_ADDRESS;
        };
        return new EasyRdmaException(reason, String.valueOf(error.getMessage()));
    }

    /** Converts an unexpected exception from this end's own code. {@code what} names the session or operation. */
    static EasyRdmaException internal(String what, Throwable error) {
        HawserException typed = Waits.internal(what, error);
        return new EasyRdmaException(
                typed instanceof HawserException.Limit ? Reason.LIMIT : Reason.FAILED,
                String.valueOf(typed.getMessage()));
    }

    static EasyRdmaException nodeClosed() {
        return new EasyRdmaException(Reason.CANCELLED, "the node is closed");
    }

    /**
     * Starts an operation and waits for its result. The loop enforces the timeout, so the wait here expires only if the
     * loop is blocked.
     */
    static <T extends @Nullable Object> T await(String operation, long timeoutNs, Supplier<CompletableFuture<T>> start)
            throws EasyRdmaException, InterruptedException {
        Waits.refuseOnLoop(operation);
        CompletableFuture<T> future = start.get();
        if (!Waits.awaitOrCancel(future, timeoutNs)) {
            throw new EasyRdmaException(Reason.TIMEOUT, operation + " failed: a handler is blocking its loop");
        }
        if (future.isCompletedExceptionally()) {
            throw during(operation, (EasyRdmaException) future.exceptionNow());
        }
        return future.resultNow();
    }
}
