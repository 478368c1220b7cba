package dev.hawser.internal.stream;

import dev.hawser.HawserException;
import dev.hawser.internal.report.Failures;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Those who wait for the peer to confirm what a stream has sent. On the loop, or after it has stopped. */
final class Flushes {
    private record Waiter(long messages, CompletableFuture<Void> done) {}

    private final SendLog log;
    private final Deque<Waiter> waiters = new ArrayDeque<>(2);
    private int pruneAt;
    private boolean ended;
    private @Nullable HawserException loss;

    Flushes(SendLog log) {
        this.log = log;
    }

    void add(CompletableFuture<Void> done) {
        if (ended) {
            settleEnded(done);
            return;
        }
        // A caller that polls with a timeout must not make the list grow.
        if (waiters.size() >= pruneAt) {
            waiters.removeIf(waiter -> waiter.done().isDone());
            pruneAt = 2 * waiters.size() + 1;
        }
        waiters.add(new Waiter(log.accepted(), done));
        log.askForAck();
        settleConfirmed();
    }

    void settleConfirmed() {
        while (!waiters.isEmpty() && waiters.getFirst().messages() <= log.confirmed()) {
            Failures.settle(waiters.removeFirst().done(), null);
        }
    }

    void settleEnded(CompletableFuture<Void> done) {
        Failures.settle(done, loss);
    }

    /** {@code loss} is null if everything was confirmed. */
    void end(@Nullable HawserException loss) {
        this.ended = true;
        this.loss = loss;
        settleConfirmed();
        while (!waiters.isEmpty()) {
            settleEnded(waiters.removeFirst().done());
        }
    }
}
