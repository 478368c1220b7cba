package dev.hawser.internal.stream;

import dev.hawser.Message;
import dev.hawser.MessageHandler;
import dev.hawser.internal.wire.Records;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Runs a handler on an executor, for a limited number of messages at once. A stream whose message has to wait is paused until that message starts, so the line has one entry for each stream. Thread-safe.
 */
public final class Workers implements MessageHandler {
    private final Executor executor;
    private final int limit;
    private final MessageHandler handler;

    // Guarded by this.
    private final Queue<OwnedMessage> line = new ArrayDeque<>();
    private int running;

    public Workers(Executor executor, int limit, MessageHandler handler) {
        if (limit < 1) {
            throw new IllegalArgumentException("the limit on running handlers must be at least 1, not " + limit);
        }
        this.executor = Objects.requireNonNull(executor, "executor");
        this.limit = limit;
        this.handler = Objects.requireNonNull(handler, "handler");
    }

    @Override
    public void onMessage(Message message) {
        OwnedMessage own = (OwnedMessage) message.keep();
        own.lendToWorker();
        own.stream.replies.admission.pauseHandlerIfFull();
        synchronized (this) {
            if (running == limit) {
                line.add(own);
                own.stream.inbox.hold();
                return;
            }
            running++;
        }
        start(own);
    }

    /** Uses a place that has been counted in {@link #running}. */
    private void start(@Nullable OwnedMessage first) {
        for (OwnedMessage message = first; message != null; message = next()) {
            OwnedMessage started = message;
            try {
                executor.execute(() -> run(started));
                return;
            } catch (Throwable e) {
                if (message.expectsReply()) {
                    message.giveUp(Records.NOT_RUN, "its executor took no more work");
                } else {
                    abort(message, e);
                }
                message.close();
            }
        }
    }

    private void run(OwnedMessage message) {
        try {
            if (!message.expectsReply()) {
                handler.onMessage(message);
            } else if (message.timeLeft().isZero()) {
                message.giveUp(Records.NOT_RUN, "its time had passed");
            } else {
                message.serveWith(handler);
            }
        } catch (Throwable e) {
            abort(message, e);
        } finally {
            if (!message.kept) {
                message.close();
            }
            start(next());
        }
    }

    /** Passes a place on to the first in line, or frees it. */
    private synchronized @Nullable OwnedMessage next() {
        OwnedMessage message = line.poll();
        if (message == null) {
            running--;
        } else {
            message.stream.inbox.letGo();
        }
        return message;
    }

    private static void abort(OwnedMessage message, Throwable error) {
        StreamState stream = message.stream;
        stream.context.loop().execute(() -> stream.inbox.shut(stream.context.handlerFailed(error)));
    }
}
