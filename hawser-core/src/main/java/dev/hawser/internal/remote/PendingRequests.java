package dev.hawser.internal.remote;

import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.stream.StreamContext;
import dev.hawser.internal.text.Units;
import dev.hawser.internal.wire.ServiceRequests;
import dev.hawser.internal.wire.Violation;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The requests on the service stream that await their replies, which come in the same order. */
final class PendingRequests {
    /** Receives the reply to one request. */
    interface ReplyListener {
        void onReply(Message reply) throws Violation;
    }

    private static final int MAX_RENEWALS = 1024;

    private final ServiceStream service;
    private final Loop loop;
    private final String peer;
    private final Queue<ReplyListener> listeners = new ArrayDeque<>();
    private final Queue<CompletableFuture<Duration>> renewals = new ArrayDeque<>();
    private volatile @Nullable HawserException ended;

    PendingRequests(ServiceStream service, StreamContext context) {
        this.service = service;
        this.loop = context.owner().loop();
        this.peer = context.peer();
    }

    /** Sends a piece's read or write request. If {@link ServiceStream#ask} throws, no reply is awaited. */
    void ask(TransferPiece piece, ReplyListener listener) throws HawserException.Limit {
        service.ask(piece);
        listeners.add(listener);
    }

    void onReply(Message reply) throws Violation {
        ReplyListener listener = listeners.poll();
        if (listener == null) {
            throw new Violation("it replied to nothing on the service stream");
        }
        listener.onReply(reply);
    }

    /** Asks the peer to renew one of its leases. The future gives the time to live. Any thread may call it. */
    CompletableFuture<Duration> renew(long lease, long timeoutNs) {
        CompletableFuture<Duration> timeToLive = new CompletableFuture<>();
        long deadlineNs = Timer.deadline(loop.fabric().nanoTime(), timeoutNs);
        if (!loop.execute(() -> renew(lease, timeToLive, deadlineNs, timeoutNs))) {
            timeToLive.completeExceptionally(Objects.requireNonNull(ended));
        }
        return timeToLive;
    }

    void end(HawserException reason) {
        ended = reason;
        listeners.clear();
        while (!renewals.isEmpty()) {
            renewals.remove().completeExceptionally(reason);
        }
    }

    private void renew(long lease, CompletableFuture<Duration> timeToLive, long deadlineNs, long timeoutNs) {
        if (ended != null || renewals.size() == MAX_RENEWALS) {
            timeToLive.completeExceptionally(
                    ended != null
                            ? ended
                            : new HawserException.Limit(
                                    peer + " has yet to answer " + MAX_RENEWALS + " keep-alives", null));
            return;
        }
        try {
            service.renew(lease);
        } catch (HawserException.Limit e) {
            timeToLive.completeExceptionally(e);
            return;
        }
        Timer timer = new Timer(
                loop,
                () -> timeToLive.completeExceptionally(
                        new HawserException.Timeout(peer + " did not answer within " + Units.time(timeoutNs), null)));
        timer.at(deadlineNs);
        var _ = timeToLive.whenComplete((_, _) -> loop.execute(timer::cancel));
        renewals.add(timeToLive);
        listeners.add(reply -> {
            boolean live = ServiceRequests.verdict(reply) == ServiceRequests.Verdict.DONE;
            renewals.remove();
            if (live) {
                timeToLive.complete(Duration.ofNanos(ServiceRequests.timeToLiveNs(reply)));
            } else {
                timeToLive.completeExceptionally(new HawserException.Denied(
                        peer + " has no live lease " + Long.toHexString(lease) + "; it has expired or was revoked",
                        null));
            }
        });
    }
}
