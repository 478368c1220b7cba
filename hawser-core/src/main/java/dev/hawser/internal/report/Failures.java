package dev.hawser.internal.report;

import dev.hawser.HawserException;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.ErrorLog;
import dev.hawser.internal.loop.Loop;
import java.lang.System.Logger.Level;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Carries failures from the loop to the threads that have to see them. */
public final class Failures {
    /**
     * How long a caller keeps waiting after the deadline that the loop should enforce. The loop is that late only if a
     * handler blocks it.
     */
    public static final long LOOP_GRACE_NS = 10_000_000_000L;

    private Failures() {}

    /** Returns a failure of the same type with the caller's stack, since one exception cannot serve many threads. */
    public static HawserException during(String operation, HawserException failure) {
        String message = operation + " failed: " + failure.getMessage();
        Throwable cause = failure.getCause();
        return switch (failure) {
            case HawserException.Timeout _ -> new HawserException.Timeout(message, cause);
            case HawserException.NotRun _ -> new HawserException.NotRun(message, cause);
            case HawserException.Failed failed -> new HawserException.Failed(message, failed.code(), failed.text());
            case HawserException.Closed _ -> new HawserException.Closed(message, cause);
            case HawserException.Lost _ -> new HawserException.Lost(message, cause);
            case HawserException.Refused _ -> new HawserException.Refused(message, cause);
            case HawserException.Protocol _ -> new HawserException.Protocol(message, cause);
            case HawserException.RdmaUnavailable _ -> new HawserException.RdmaUnavailable(message, cause);
            case HawserException.Limit _ -> new HawserException.Limit(message, cause);
            case HawserException.Denied _ -> new HawserException.Denied(message, cause);
            case HawserException.OutcomeUnknown _ -> new HawserException.OutcomeUnknown(message, cause);
            default -> failure;
        };
    }

    /** Converts the failure of a call that should have opened something to the matching {@link HawserException}. */
    public static HawserException opening(String what, FabricException error) {
        String message = what + ": " + error.getMessage();
        if (Errno.isShortage(error.errno())) {
            return new HawserException.Limit(message, null);
        }
        return error.errno() == Errno.ETIMEDOUT
                ? new HawserException.Timeout(message, null)
                : new HawserException.Refused(message, null);
    }

    /**
     * Converts an error that the engine's own code threw while it served {@code what} to a {@link HawserException}.
     * Such an error is never the peer's fault.
     */
    public static HawserException internal(String what, Throwable error) {
        return error instanceof OutOfMemoryError
                ? new HawserException.Limit(what + " ran out of memory: " + error.getMessage(), error)
                : new HawserException.Lost(what + " ended with an internal error: " + ErrorLog.describe(error), error);
    }

    /** Returns the result that {@link #awaitOrCancel} waits for, or throws its failure. */
    public static <T extends @Nullable Object> T await(
            String operation, CompletableFuture<T> future, long timeoutNs, Supplier<String> late)
            throws HawserException, InterruptedException {
        if (!awaitOrCancel(future, timeoutNs)) {
            throw new HawserException.Timeout(operation + " failed: " + late.get(), null);
        }
        if (!future.isCompletedExceptionally()) {
            return future.resultNow();
        }
        if (future.exceptionNow() instanceof HawserException failure) {
            throw during(operation, failure);
        }
        throw new IllegalStateException(operation + " failed", future.exceptionNow());
    }

    /**
     * Waits for a future that only the caller uses, and returns false if the time passed. A timeout or an interrupt
     * cancels the future, unless it completed first, so an outcome is never lost.
     */
    public static boolean awaitOrCancel(CompletableFuture<?> future, long timeoutNs) throws InterruptedException {
        try {
            future.get(timeoutNs, TimeUnit.NANOSECONDS);
        } catch (ExecutionException | TimeoutException _) {
            return !future.cancel(false);
        } catch (InterruptedException e) {
            if (future.cancel(false)) {
                throw e;
            }
            Thread.currentThread().interrupt();
        }
        return true;
    }

    /** Waits for a close that needs no peer, even if interrupted. Does nothing on a loop thread. */
    public static boolean awaitClose(String what, CompletableFuture<Void> closed, long timeoutNs) {
        if (Loop.current() != null) {
            return false;
        }
        boolean done = awaitUninterruptibly(closed, timeoutNs + LOOP_GRACE_NS);
        if (!done) {
            ErrorLog.LOG.log(Level.ERROR, what + " is still closing: a handler must be blocking its loop");
        }
        return done;
    }

    /**
     * Returns whether a future has ended, in any way, within the time. An interrupt does not end the wait, and the
     * thread's interrupt status is restored.
     */
    public static boolean awaitUninterruptibly(CompletableFuture<?> future, long timeoutNs) {
        long startNs = System.nanoTime();
        boolean interrupted = false;
        try {
            while (true) {
                try {
                    future.get(timeoutNs - (System.nanoTime() - startNs), TimeUnit.NANOSECONDS);
                    return true;
                } catch (InterruptedException _) {
                    interrupted = true;
                } catch (ExecutionException | TimeoutException _) {
                    return future.isDone();
                }
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /** Returns a future that ends as {@code source} does, and whose holder cannot complete or cancel the source. */
    public static CompletableFuture<Void> view(CompletableFuture<Void> source) {
        CompletableFuture<Void> view = new CompletableFuture<>();
        var _ = source.whenComplete((_, error) -> settle(view, error));
        return view;
    }

    /** Has {@code target} end as {@code source} does. */
    public static <T> void forward(CompletableFuture<T> source, CompletableFuture<T> target) {
        var _ = source.whenComplete((value, error) -> {
            var _ = error == null ? target.complete(value) : target.completeExceptionally(error);
        });
    }

    /** Completes a future: normally if there is no error. */
    @SuppressWarnings("NullAway") // Null is the only value of Void.
    public static void settle(CompletableFuture<Void> future, @Nullable Throwable error) {
        if (error == null) {
            future.complete(null);
        } else {
            future.completeExceptionally(error);
        }
    }
}
