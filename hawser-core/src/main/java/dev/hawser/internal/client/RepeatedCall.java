package dev.hawser.internal.client;

import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.memory.MemoryBudget;
import dev.hawser.internal.stream.CallerHandle;
import dev.hawser.internal.stream.Parts;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A client's call that no thread waits for. It holds a copy of the request, and tries again for as long as it is known not to have run. It is either in one attempt or waiting on the client's loop.
 */
final class RepeatedCall {
    /** The estimated heap cost of a call beyond its request. */
    private static final int OVERHEAD = 512;

    private final ClientHandle client;
    private final Loop loop;
    private final long timeoutNs;
    private final long deadlineNs;
    private final Timer timer;
    private final CompletableFuture<Message> outcome = new CompletableFuture<>();
    private volatile MemorySegment[] request = {};
    private volatile @Nullable CompletableFuture<Message> attempt;
    private volatile boolean hasWaited;
    private int refusals;

    private RepeatedCall(ClientHandle client, long timeoutNs) {
        this.client = client;
        this.loop = client.owner().loop();
        this.timeoutNs = timeoutNs;
        this.deadlineNs = Timer.deadline(loop.fabric().nanoTime(), timeoutNs);
        this.timer = new Timer(loop, this::resume);
    }

    static CompletableFuture<Message> start(
            ClientHandle client, MemoryBudget budget, MemorySegment[] parts, long timeoutNs) {
        long size = Parts.size(parts);
        RepeatedCall call = new RepeatedCall(client, timeoutNs);
        MemoryBudget.Account account = budget.open(MemoryBudget.Purpose.SENDING_MESSAGES, null);
        var _ = call.outcome.whenComplete((_, _) -> {
            account.close();
            call.end();
        });
        try {
            if (account.take(size + OVERHEAD, size + OVERHEAD, MemoryBudget.Use.SENDING) == 0) {
                throw new HawserException.Limit("call failed, and did not run: this node has " + budget, null);
            }
            MemorySegment copy = MemorySegment.ofArray(new byte[Math.toIntExact(size)]);
            long at = 0;
            for (MemorySegment part : parts) {
                MemorySegment.copy(part, 0, copy, at, part.byteSize());
                at += part.byteSize();
            }
            call.request = new MemorySegment[] {copy};
            call.attempt();
        } catch (HawserException | RuntimeException | Error e) {
            call.outcome.completeExceptionally(e);
        }
        return call.outcome;
    }

    /** On the client's loop: ends the wait. */
    void resume() {
        stopWaiting();
        attempt();
    }

    private void attempt() {
        try {
            client.checkOpen();
            long leftNs = deadlineNs - loop.fabric().nanoTime();
            MemorySegment[] parts = request;
            CallerHandle server = client.choose();
            if (outcome.isDone() || (leftNs <= 0 && hasWaited)) {
                outcome.completeExceptionally(client.notRunWithin(timeoutNs));
            } else if (server == null) {
                waitFor(-1);
            } else {
                CompletableFuture<Message> reply = server.attemptAsync(parts, Math.max(0, leftNs));
                attempt = reply;
                var _ = reply.whenComplete(this::onAttemptEnded);
                if (outcome.isDone()) {
                    reply.cancel(false);
                }
            }
        } catch (HawserException | RuntimeException | Error e) {
            outcome.completeExceptionally(e);
        }
    }

    private void onAttemptEnded(@Nullable Message reply, @Nullable Throwable error) {
        if (reply != null) {
            outcome.complete(reply);
        } else if (error instanceof HawserException.NotRun refusal) {
            client.noteFailure(refusal);
            waitFor(ClientHandle.pauseNs(refusals++));
        } else if (error != null) {
            outcome.completeExceptionally(error);
        }
    }

    /** Waits for {@code pauseNs}, or for a server to come up if that is negative. */
    private void waitFor(long pauseNs) {
        hasWaited = true;
        boolean accepted = loop.execute(() -> {
            if (outcome.isDone()) {
                return;
            } else if (!client.owner().isOpen() || (pauseNs < 0 && client.choose() != null)) {
                attempt();
                return;
            }
            client.addWaiting(this);
            timer.at(pauseNs < 0 ? deadlineNs : Math.min(deadlineNs, loop.nowNs() + pauseNs));
        });
        if (!accepted) {
            outcome.completeExceptionally(new HawserException.NotRun("call failed: the node is closed", null));
        }
    }

    private void stopWaiting() {
        timer.cancel();
        client.removeWaiting(this);
    }

    private void end() {
        request = new MemorySegment[0];
        CompletableFuture<Message> last = attempt;
        if (last != null) {
            last.cancel(false);
        }
        if (hasWaited) {
            loop.execute(this::stopWaiting);
        }
    }
}
