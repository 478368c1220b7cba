package dev.hawser.cli;

import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Waits for futures, and rethrows an {@link IOException} from one without wrapping it. */
final class Futures {
    /** Work that may block. */
    interface Job {
        void run() throws IOException, InterruptedException;
    }

    private Futures() {}

    /** Runs a job on a daemon thread, which cannot keep the process alive if it is stuck in a read. */
    static CompletableFuture<Void> start(String name, Job job) {
        CompletableFuture<Void> done = new CompletableFuture<>();
        Thread.ofPlatform().name(name).daemon().start(() -> {
            try {
                job.run();
                done.complete(null);
            } catch (Throwable e) {
                done.completeExceptionally(e);
            }
        });
        return done;
    }

    static <T> T await(Future<T> future) throws IOException, InterruptedException {
        try {
            return future.get();
        } catch (ExecutionException e) {
            throw e.getCause() instanceof IOException failure ? failure : new IOException(e.getCause());
        }
    }

    /** Returns whether the future ended, in either way, within the time. */
    static boolean endsWithin(Future<?> future, Duration time) throws InterruptedException {
        try {
            future.get(time.toNanos(), TimeUnit.NANOSECONDS);
        } catch (ExecutionException | TimeoutException _) {
            // The caller reads the outcome from the future.
        }
        return future.isDone();
    }

    /** Runs an action once the future has ended, with its failure or null. The action must not throw. */
    @SuppressWarnings("FutureReturnValueIgnored") // The derived future only repeats the outcome.
    static void whenEnded(CompletableFuture<?> future, Consumer<@Nullable Throwable> action) {
        future.whenComplete((_, failure) ->
                action.accept(failure instanceof CompletionException wrapper ? wrapper.getCause() : failure));
    }
}
