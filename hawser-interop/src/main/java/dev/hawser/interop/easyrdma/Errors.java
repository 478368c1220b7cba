package dev.hawser.interop.easyrdma;

import dev.hawser.HawserException;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.WaitQueue;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.report.Failures;
import dev.hawser.interop.easyrdma.EasyRdmaException.Reason;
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

    static EasyRdmaException of(String what, FabricException error) {
        Reason reason = switch (error.errno()) {
            case Errno.EADDRINUSE -> Reason.ADDRESS_IN_USE;
            case Errno.ENODEV, Errno.EADDRNOTAVAIL, Errno.EAFNOSUPPORT -> Reason.INVALID_ADDRESS;
            case Errno.ENETUNREACH, Errno.EHOSTUNREACH -> Reason.UNREACHABLE;
            default -> Errno.isShortage(error.errno()) ? Reason.LIMIT : Reason.FAILED;
        };
        return new EasyRdmaException(reason, what + ": " + error.getMessage());
    }

    /** For looking up a name, and for memory. */
    static EasyRdmaException of(HawserException error) {
        Reason reason = switch (error) {
            case HawserException.Timeout _ -> Reason.TIMEOUT;
            case HawserException.Closed _ -> Reason.CANCELLED;
            case HawserException.Limit _ -> Reason.LIMIT;
            default -> Reason.INVALID_ADDRESS;
        };
        return new EasyRdmaException(reason, String.valueOf(error.getMessage()));
    }

    /** Types what this end's own code threw while it served {@code what}. */
    static EasyRdmaException internal(String what, Throwable error) {
        HawserException typed = Failures.internal(what, error);
        return new EasyRdmaException(
                typed instanceof HawserException.Limit ? Reason.LIMIT : Reason.FAILED,
                String.valueOf(typed.getMessage()));
    }

    static EasyRdmaException nodeClosed() {
        return new EasyRdmaException(Reason.CANCELLED, "the node is closed");
    }

    /** Starts something whose loop keeps the deadline, and waits for it. */
    static <T extends @Nullable Object> T await(String operation, long timeoutNs, Supplier<CompletableFuture<T>> start)
            throws EasyRdmaException, InterruptedException {
        WaitQueue.refuseOnLoop(operation);
        CompletableFuture<T> future = start.get();
        if (!Failures.awaitOrCancel(future, Timer.deadline(Failures.LOOP_GRACE_NS, timeoutNs))) {
            throw new EasyRdmaException(Reason.TIMEOUT, operation + " failed: a handler is blocking its loop");
        }
        if (future.isCompletedExceptionally()) {
            throw during(operation, (EasyRdmaException) future.exceptionNow());
        }
        return future.resultNow();
    }
}
