package dev.hawser.interop.common;

import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Timer;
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
    private record Waiter<T>(T wish, CompletableFuture<?> result) {}

    private final Loop loop;
    private final SequencedSet<Waiter<T>> waiting = new LinkedHashSet<>();
    private volatile @Nullable IOException ended;

    public Waiters(Loop loop) {
        this.loop = loop;
    }

    /** From any thread. {@code added} runs on the loop once the call has its place, and before its time can pass. */
    public void add(T wish, CompletableFuture<?> result, long timeoutNs, Supplier<IOException> late, Runnable added) {
        long deadlineNs = Timer.deadline(loop.fabric().nanoTime(), timeoutNs);
        Waiter<T> waiter = new Waiter<>(wish, result);
        Timer timer = new Timer(loop, () -> {
            if (waiting.contains(waiter)) {
                result.completeExceptionally(late.get());
            }
        });
        boolean running = loop.execute(() -> {
            if (ended != null) {
                result.completeExceptionally(ended);
                return;
            }
            waiting.add(waiter);
            timer.at(deadlineNs);
            var _ = result.whenComplete((_, _) -> loop.execute(() -> {
                waiting.remove(waiter);
                timer.cancel();
            }));
            added.run();
        });
        if (!running) {
            result.completeExceptionally(Objects.requireNonNull(ended));
        }
    }

    /** Returns the oldest call's wish, or null. Completing its result is then up to the caller. */
    public @Nullable T take() {
        while (!waiting.isEmpty()) {
            Waiter<T> oldest = waiting.removeFirst();
            if (!oldest.result.isDone()) {
                return oldest.wish;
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
