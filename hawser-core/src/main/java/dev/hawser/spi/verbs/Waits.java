package dev.hawser.spi.verbs;

import dev.hawser.HawserException;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.loop.WaitQueue;
import dev.hawser.internal.report.Failures;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Lets the application's threads wait for a loop, as Hawser's own API does. For any thread. */
public final class Waits {
    private Waits() {}

    /** Converts a caller's timeout to nanoseconds, saturating instead of overflowing. */
    public static long nanos(Duration timeout) {
        return WaitQueue.nanos(timeout);
    }

    /** Adds two timeouts, saturating instead of overflowing. */
    public static long sum(long firstNs, long secondNs) {
        return Timer.deadline(firstNs, secondNs);
    }

    /** Throws {@link IllegalStateException} on a loop's thread, where waiting would stop every connection. */
    public static void refuseOnLoop(String operation) {
        WaitQueue.refuseOnLoop(operation);
    }

    /**
     * Waits for a result whose timeout the loop enforces. If the loop has not completed it after the timeout and a
     * grace period, throws a timeout with the explanation from {@code late}.
     */
    public static <T> T await(String operation, CompletableFuture<T> result, long timeoutNs, Supplier<String> late)
            throws HawserException, InterruptedException {
        return Failures.await(operation, result, sum(Failures.LOOP_GRACE_NS, timeoutNs), late);
    }

    /** Waits as long as {@link #await}. If that time passes, cancels the future and returns false. */
    public static boolean awaitOrCancel(CompletableFuture<?> result, long timeoutNs) throws InterruptedException {
        return Failures.awaitOrCancel(result, sum(Failures.LOOP_GRACE_NS, timeoutNs));
    }

    /**
     * Waits for a close, even if interrupted, and returns whether it is done. On a loop's thread it returns false at
     * once, without waiting.
     */
    public static boolean awaitClose(String what, CompletableFuture<Void> closed, long timeoutNs) {
        return Failures.awaitClose(what, closed, timeoutNs);
    }

    /** Completes a future: normally if there is no error. */
    public static void settle(CompletableFuture<Void> future, @Nullable Throwable error) {
        Failures.settle(future, error);
    }

    /** Returns a future that ends as {@code source} does, and whose holder cannot complete or cancel the source. */
    public static CompletableFuture<Void> view(CompletableFuture<Void> source) {
        return Failures.view(source);
    }

    /** Returns a failure of the same type with the caller's stack, since one exception cannot serve many threads. */
    public static HawserException during(String operation, HawserException failure) {
        return Failures.during(operation, failure);
    }

    /** Returns the failure to report when this end's own code threw {@code error} while working on {@code what}. */
    public static HawserException internal(String what, Throwable error) {
        return Failures.internal(what, error);
    }
}
