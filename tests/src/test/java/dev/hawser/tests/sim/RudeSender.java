package dev.hawser.tests.sim;

import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.ReplyHandler;
import dev.hawser.SendBuffer;
import dev.hawser.tests.sim.RudeStream.Sent;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.random.RandomGenerator;

/** Sends and calls on one stream as fast as the engine lets it, without a thought for the reader. */
final class RudeSender {
    enum Form {
        TRY_SEND,
        TRY_ACQUIRE,
        TRY_CALL,
        /** A {@code tryCall} whose handler keeps the reply, and never closes it. */
        UNCLOSED_TRY_CALL,
        CALL_ASYNC,
        /** A call whose reply is never closed. */
        UNCLOSED_CALL,
        /** A call whose future is cancelled. */
        CANCELLED_CALL,
        /** A call with too little time, whose reply is dropped if it comes late. */
        HASTY_CALL;

        boolean isCall() {
            return this != TRY_SEND && this != TRY_ACQUIRE;
        }
    }

    /**
     * What a sender sends.
     *
     * @param replySize the size of each reply, or {@link #ECHO}
     */
    record Load(int count, int minSize, int maxSize, int replySize, List<Form> forms) {
        static final int ECHO = -1;

        static Load of(int count, int size, Form... forms) {
            return new Load(count, size, size, ECHO, List.of(forms));
        }

        Load repliedWith(int size) {
            return new Load(count, minSize, maxSize, size, forms);
        }
    }

    /** Longer than a run, so that no timeout undoes a deadlock before the model has seen it. */
    private static final Duration PATIENT = Duration.ofHours(1);

    private static final long HASTY_NS = 2_000_000;

    private final RudeStream stream;
    private final Load load;
    private final Model model;
    private final RandomGenerator random;
    private final Backoff backoff = new Backoff();
    private int left;
    private Form form;
    private Sent next;

    private RudeSender(RudeStream stream, Load load) {
        this.stream = stream;
        this.load = load;
        this.model = stream.model;
        this.random = model.world.random();
        this.left = load.count;
        model.world.log(stream, "will send", load);
        stream.addUnsent(left);
    }

    /** Sends from {@code onWritable}, so it hangs if that does not follow a refusal. */
    static void onLoop(RudeStream stream, Load load) {
        RudeSender sender = new RudeSender(stream, load);
        stream.api.onWritable(() -> stream.model.guard(stream, sender::burst));
    }

    /** Sends from another thread, and tries again a while after each refusal. */
    static void offLoop(RudeStream stream, Load load, long delayNs) {
        stream.later(delayNs, new RudeSender(stream, load)::burstAndRetry);
    }

    /** Makes a call and hands on its reply, which the action must close, or null if the call failed or was refused. */
    static void call(RudeStream stream, Sent request, Consumer<Message> action) {
        var _ = call(stream, request, Form.CALL_ASYNC, action);
    }

    private static CompletableFuture<Message> call(
            RudeStream stream, Sent request, Form form, Consumer<Message> action) {
        Duration timeout = form == Form.HASTY_CALL
                ? Duration.ofNanos(stream.model.world.random().nextLong(1, HASTY_NS))
                : PATIENT;
        request.deadlineNs = stream.model.world.nowNs() + timeout.toNanos();
        CompletableFuture<Message> future = stream.api.callAsync(request.payload(), timeout);
        if (future.isCompletedExceptionally()) {
            refused(stream, "callAsync", (HawserException) future.exceptionNow());
            action.accept(null);
            return future;
        }
        stream.sent(request);
        stream.model.onOutcome(stream, future, (reply, error) -> {
            stream.callEnded(request, reply);
            boolean abandoned =
                    future.isCancelled() || (form == Form.HASTY_CALL && error instanceof HawserException.Timeout);
            if (error != null && !abandoned) {
                stream.end.failed("a call", error);
            }
            action.accept(reply);
        });
        return future;
    }

    /** Judges the failure of an operation that cannot wait, and so may fail with {@code Limit} at the node's bound. */
    static void refused(RudeStream stream, String operation, HawserException error) {
        if (error instanceof HawserException.Limit && !stream.end.node.isRoomy()) {
            stream.model.world.log(stream, operation + " is refused:", error);
        } else {
            stream.end.failed(operation, error);
        }
    }

    private void burstAndRetry() {
        int before = left;
        burst();
        if (left > 0) {
            stream.later(backoff.nextNs(left < before), this::burstAndRetry);
        }
    }

    private void burst() {
        try {
            while (left > 0 && sendNext()) {
                next = null;
                left--;
                stream.addUnsent(-1);
            }
        } catch (HawserException e) {
            left = 0;
            stream.end.failed("sending", e);
        }
    }

    /** Offers the same message until it is taken, so that a small one never hides that a large one starves. */
    private boolean sendNext() throws HawserException {
        if (next == null) {
            form = load.forms.get(random.nextInt(load.forms.size()));
            int size = random.nextInt(4) == 0 ? load.maxSize : random.nextInt(load.minSize, load.maxSize + 1);
            size = Math.max(size, form.isCall() ? Payloads.DISTINCT : 0);
            int replySize = load.replySize == Load.ECHO ? size : load.replySize;
            next = new Sent(model.newId(), size, form.isCall() ? replySize : -1);
        }
        return switch (form) {
            case TRY_SEND -> noteIf(stream.api.trySend(next.payload()));
            case TRY_ACQUIRE -> noteIf(sendInPlace());
            case TRY_CALL, UNCLOSED_TRY_CALL -> noteIf(stream.api.tryCall(next.payload(), PATIENT, handlerFor(next)));
            case CALL_ASYNC, UNCLOSED_CALL, CANCELLED_CALL, HASTY_CALL -> {
                callAsync();
                yield true;
            }
        };
    }

    private boolean noteIf(boolean taken) {
        if (taken) {
            stream.sent(next);
        }
        return taken;
    }

    private boolean sendInPlace() throws HawserException {
        try (SendBuffer buffer = stream.api.tryAcquire(next.size)) {
            if (buffer != null) {
                buffer.put(0, next.payload(), 0, next.size);
                buffer.send(next.size);
            }
            return buffer != null;
        }
    }

    private void callAsync() {
        boolean closes = form == Form.CALL_ASYNC;
        CompletableFuture<Message> future = call(stream, next, form, reply -> {
            if (reply != null && closes) {
                reply.close();
            }
        });
        if (form == Form.CANCELLED_CALL) {
            stream.later(random.nextLong(HASTY_NS >> random.nextInt(10)), () -> future.cancel(false));
        }
    }

    private ReplyHandler handlerFor(Sent request) {
        boolean keeps = form == Form.UNCLOSED_TRY_CALL;
        return new ReplyHandler() {
            @Override
            public void onReply(Message reply) {
                model.guard(stream, () -> stream.callEnded(request, keeps ? reply.keep() : reply));
            }

            @Override
            public void onFailure(HawserException failure) {
                stream.callEnded(request, null);
                stream.end.failed("a call", failure);
            }
        };
    }
}
