package dev.hawser.internal.stream;

import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.MessageHandler;
import dev.hawser.ReplyHandler;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Units;
import dev.hawser.internal.wire.Records;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** A stream's calls that await their replies. Thread-safe. */
final class Calls {
    private final StreamContext context;
    private final Map<Integer, CompletableFuture<Message>> pending = new ConcurrentHashMap<>();
    private final AtomicInteger lastId = new AtomicInteger();
    private volatile @Nullable HawserException ended;
    private volatile @Nullable HandledCalls handled;

    Calls(StreamContext context) {
        this.context = context;
    }

    /** Sends an admitted request. The call is forgotten as soon as {@code reply} completes, in any way. */
    void start(Outbox outbox, MemorySegment request, int size, CompletableFuture<Message> reply)
            throws HawserException {
        int id = register(reply);
        var _ = reply.whenComplete((_, _) -> pending.remove(id));
        try {
            HawserException reason = ended;
            if (reason != null) {
                throw Failures.during("call", reason);
            }
            outbox.send(request, 0, size, Records.tag(Records.REQUEST, id));
        } catch (HawserException | RuntimeException e) {
            pending.remove(id);
            throw e;
        }
    }

    /** Like the other, with a handler. Away from the loop, a future stands in for it. */
    void start(Outbox outbox, MemorySegment request, int size, long timeoutNs, ReplyHandler handler)
            throws HawserException {
        if (!context.loop().inLoop()) {
            CompletableFuture<Message> reply = new CompletableFuture<>();
            start(outbox, request, size, reply);
            expire(reply, timeoutNs);
            var _ = reply.whenComplete((message, failure) -> onLoop(() -> pass(message, failure, handler)));
            return;
        }
        HandledCalls calls = handled;
        if (calls == null) {
            calls = new HandledCalls(context);
            handled = calls;
        }
        // Read after that is published: an end on another thread either is seen here or sees it.
        HawserException reason = ended;
        if (reason != null) {
            throw Failures.during("call", reason);
        }
        calls.start(outbox, request, size, timeoutNs, handler);
    }

    /** On the loop: returns the handler that awaits the reply with this id, if any does. */
    @Nullable
    MessageHandler handlerOf(int id) {
        HandledCalls calls = handled;
        return calls == null ? null : calls.awaiting(id);
    }

    /** Fails {@code reply} when its time is up. The connection's end completes it sooner, and so ends the timer. */
    void expire(CompletableFuture<Message> reply, long timeoutNs) {
        Loop loop = context.loop();
        long deadlineNs = Timer.deadline(loop.fabric().nanoTime(), timeoutNs);
        Timer timer = new Timer(
                loop,
                () -> reply.completeExceptionally(
                        new HawserException.Timeout("call failed: " + noReply(context, timeoutNs), null)));
        onLoop(() -> {
            timer.at(deadlineNs);
            var _ = reply.whenComplete((_, _) -> onLoop(timer::cancel));
        });
    }

    static String noReply(StreamContext context, long timeoutNs) {
        return "no reply came from " + context.peer() + " within " + Units.time(timeoutNs);
    }

    void onReply(int id, OwnedMessage message) {
        CompletableFuture<Message> reply = pending.get(id);
        if (reply == null || !reply.complete(message)) {
            message.close();
        }
    }

    void end(HawserException reason) {
        if (ended == null) {
            ended = reason;
        }
        List.copyOf(pending.values()).forEach(reply -> reply.completeExceptionally(reason));
        HandledCalls calls = handled;
        if (calls != null) {
            context.loop().execute(() -> calls.failAll(reason));
        }
    }

    private int register(CompletableFuture<Message> reply) {
        while (true) {
            int id = lastId.incrementAndGet() & (HandledCalls.ID_BIT - 1);
            if (pending.putIfAbsent(id, reply) == null) {
                return id;
            }
        }
    }

    private void pass(@Nullable Message reply, @Nullable Throwable failure, ReplyHandler handler) {
        try {
            if (reply != null) {
                ((OwnedMessage) reply).lendTo(handler::onReply);
            } else {
                handler.onFailure((HawserException) Objects.requireNonNull(failure));
            }
        } catch (Throwable e) {
            var _ = context.handlerFailed(e);
        }
    }

    private void onLoop(Runnable action) {
        if (context.loop().inLoop() || !context.loop().execute(action)) {
            action.run();
        }
    }
}
