package dev.hawser.interop.common;

import dev.hawser.spi.verbs.Entry;
import java.io.IOException;
import java.util.LinkedHashSet;
import java.util.Objects;
import java.util.SequencedSet;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The calls of {@code accept} that wait for a peer, oldest first.
 *
 * @param <T> what a call asks for
 */
public final class Waiters<T> {
    private record Waiter<T>(T request, CompletableFuture<?> result) {}

    private final Entry listener;
    private final SequencedSet<Waiter<T>> waiting = new LinkedHashSet<>();
    private volatile @Nullable IOException ended;

    public Waiters(Entry listener) {
        this.listener = listener;
    }

    /**
     * Queues a call. Any thread may call this. {@code added} runs on the loop once the call is in the queue, and before
     * the call can time out.
     */
    public void add(
            T request,
            CompletableFuture<?> result,
            long timeoutNs,
            Supplier<IOException> timeoutError,
            Runnable added) {
        long deadlineNs = listener.host().deadlineNs(timeoutNs);
        Waiter<T> waiter = new Waiter<>(request, result);
        boolean running = listener.host().execute(() -> {
            if (ended != null) {
                result.completeExceptionally(ended);
                return;
            }
            waiting.add(waiter);
            Runnable cancelTimer = listener.schedule(deadlineNs, () -> {
                if (waiting.contains(waiter)) {
                    result.completeExceptionally(timeoutError.get());
                }
            });
            var _ = result.whenComplete((_, _) -> listener.host().execute(() -> {
                waiting.remove(waiter);
                cancelTimer.run();
            }));
            added.run();
        });
        if (!running) {
            result.completeExceptionally(Objects.requireNonNull(ended));
        }
    }

    /** Returns the oldest call's request, or null. Completing its result is then up to the caller. */
    public @Nullable T take() {
        while (!waiting.isEmpty()) {
            Waiter<T> oldest = waiting.removeFirst();
            if (!oldest.result.isDone()) {
                return oldest.request;
            }
        }
        return null;
    }

    /** Fails all calls, now and from now on, with the first reason that was given. */
    public void end(IOException reason) {
        IOException first = Objects.requireNonNullElse(ended, reason);
        ended = first;
        while (!waiting.isEmpty()) {
            waiting.removeFirst().result.completeExceptionally(first);
        }
    }
}
