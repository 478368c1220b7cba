package dev.hawser.tests.support;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Runs work on other threads, and waits for futures under a deadline. */
public final class Jobs {
    private static final Duration PATIENCE = Duration.ofSeconds(60);

    public interface Job {
        void run() throws Exception;
    }

    private Jobs() {}

    /** Runs a job on a virtual thread. */
    public static CompletableFuture<Void> async(Job job) {
        CompletableFuture<Void> done = new CompletableFuture<>();
        start(Thread.ofVirtual(), job, done);
        return done;
    }

    public static Thread start(Thread.Builder builder, Job job, CompletableFuture<Void> done) {
        return builder.start(() -> {
            try {
                job.run();
                done.complete(null);
            } catch (Exception | AssertionError e) {
                done.completeExceptionally(e);
            }
        });
    }

    public static <T> T await(Future<T> future) throws Exception {
        return future.get(PATIENCE.toSeconds(), TimeUnit.SECONDS);
    }

    /** Returns what a future failed with, or null if it succeeded. */
    public static @Nullable Throwable failureOf(Future<?> future) throws Exception {
        try {
            await(future);
            return null;
        } catch (ExecutionException e) {
            return e.getCause();
        }
    }
}
