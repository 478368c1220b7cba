package dev.hawser.tests.sim;

import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.tests.sim.RudeStream.Sent;
import java.util.random.RandomGenerator;

/** The ways in which a rude application reads one stream. Each answers the requests that it takes. */
final class RudeReader {
    private interface Handler {
        void handle(Message view, Sent sent) throws HawserException, InterruptedException;
    }

    private final RudeStream stream;
    private final RandomGenerator random;
    private final long delayNs;

    /** Makes a reader that begins after a delay. */
    RudeReader(RudeStream stream, long delayNs) {
        this.stream = stream;
        this.random = stream.model.world.random();
        this.delayNs = delayNs;
    }

    RudeReader(RudeStream stream) {
        this(stream, 0);
    }

    /** Answers in the handler, with {@code m.reply(m)}. */
    void echo() {
        onMessage("echoes", RudeStream.ALL, (view, sent) -> {
            stream.finishedWith(sent);
            reply(view, sent);
        });
    }

    /** Passes each message on with {@code send}, from the handler. */
    void relay(RudeStream upstream) {
        onMessage("relays to " + upstream, RudeStream.ALL, (view, sent) -> {
            stream.finishedWith(sent);
            if (sent.isRequest()) {
                reply(view, sent);
                return;
            }
            try {
                upstream.api.send(view);
                upstream.sent(new Sent(sent.id, sent.size, -1));
            } catch (HawserException e) {
                upstream.end.failed("a relay's send", e);
            }
        });
    }

    /** Keeps each message for up to so long, and then answers and closes it on another thread. */
    void keep(long keepNs) {
        onMessage("keeps", RudeStream.ALL, (view, sent) -> {
            Message kept = view.keep();
            stream.later(random.nextLong(keepNs + 1), () -> answerAndClose(kept, sent, new Backoff(), () -> {}));
        });
    }

    /** Keeps each request, makes a call of its own on a stream, and answers when that call has ended. */
    void nest(RudeStream onward) {
        onMessage("calls on " + onward, RudeStream.ALL, (view, sent) -> {
            if (!sent.isRequest()) {
                stream.finishedWith(sent);
                return;
            }
            Message kept = view.keep();
            RudeSender.call(onward, new Sent(stream.model.newId(), sent.size, sent.replySize), reply -> {
                if (reply != null) {
                    reply.close();
                    replyFromCompletion(kept, sent);
                }
                answerAndClose(kept, sent, new Backoff(), () -> {});
            });
        });
    }

    /** Keeps every message, and never closes one. */
    void hoard() {
        onMessage("hoards", 0, (view, sent) -> reply(view.keep(), sent));
    }

    /** Reads with {@code tryReceive}, pausing after each message, and stalls for ever after so many. */
    void poll(long pauseNs, int count) {
        stream.model.world.log(stream, "polls every %d ns, for %d messages", pauseNs, count);
        stream.wants(count);
        stream.later(delayNs, () -> poll(pauseNs, count, new Backoff()));
    }

    private void poll(long pauseNs, int count, Backoff backoff) {
        try {
            while (stream.receivedCount() < count) {
                Message message = stream.api.tryReceive();
                long waitNs = backoff.nextNs(message != null);
                Runnable again = () -> poll(pauseNs, count, backoff);
                if (message == null) {
                    stream.later(waitNs, again);
                    return;
                }
                Sent sent = stream.received(message);
                if (pauseNs > 0 || sent.isRequest()) {
                    answerAndClose(message, sent, new Backoff(), () -> stream.later(pauseNs, again));
                    return;
                }
                close(message, sent);
            }
        } catch (HawserException e) {
            stream.end.failed("tryReceive", e);
        }
    }

    private void onMessage(String habit, int wanted, Handler handler) {
        stream.model.world.log(stream, habit);
        stream.wants(wanted);
        stream.later(
                delayNs,
                () -> stream.api.onMessage(view -> stream.model.guard(stream, () -> {
                    try {
                        handler.handle(view, stream.received(view));
                    } catch (HawserException e) {
                        // Handlers are paused while the node is overdrawn, so the reserve has room for one reply.
                        stream.end.failed("a handler's reply", e);
                    } catch (InterruptedException e) {
                        throw new AssertionError(e);
                    }
                })));
    }

    private void reply(Message request, Sent sent) throws HawserException, InterruptedException {
        if (sent.isRequest()) {
            if (sent.replySize == sent.size) {
                request.reply(request);
            } else {
                request.reply(sent.reply());
            }
            stream.answered(sent);
        }
    }

    /** Nothing pauses completions, so they may use up the reserve. The request then stays unanswered for now. */
    private void replyFromCompletion(Message request, Sent sent) {
        try {
            reply(request, sent);
        } catch (HawserException e) {
            RudeSender.refused(stream, "a completion's reply", e);
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    /** Holds the message until {@code tryReply} has taken its answer, as a thread that waits in {@code reply} does. */
    private void answerAndClose(Message owned, Sent sent, Backoff backoff, Runnable then) {
        try {
            if (owned.expectsReply()) {
                if (!owned.tryReply(sent.reply())) {
                    stream.later(backoff.nextNs(false), () -> answerAndClose(owned, sent, backoff, then));
                    return;
                }
                stream.answered(sent);
            }
        } catch (HawserException e) {
            stream.end.failed("tryReply", e);
        }
        close(owned, sent);
        then.run();
    }

    private void close(Message owned, Sent sent) {
        if (owned.segment().mismatch(sent.payload()) >= 0) {
            stream.model.world.violation(stream, sent + " changed while the application held it");
        }
        stream.finishedWith(sent);
        owned.close();
    }
}
