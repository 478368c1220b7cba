package dev.hawser.internal.stream;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.MessageHandler;
import dev.hawser.Option;
import dev.hawser.internal.loop.Gate;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Units;
import dev.hawser.internal.wire.Records;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Gives a stream's messages to the application: in place to a handler that is ready for them, and otherwise as copies
 * in a queue, so that no receive buffer ever waits for the application. The window bounds that queue.
 */
final class Inbox implements Loop.Throttle {
    private static final int QUEUED_PER_TURN = 1024;

    private record End(@Nullable HawserException error) {}

    private final StreamContext context;
    private final Window window;
    private final Outbox outbox;
    private final Calls calls;
    private final boolean checked;
    private final LentMessage view;
    private final Queue<OwnedMessage> queue = new ConcurrentLinkedQueue<>();
    private final Gate gate = new Gate(this::worthWaking);
    private final Signal drain;
    private final AtomicInteger holds = new AtomicInteger();

    private final CompletableFuture<Void> inputEnded = new CompletableFuture<>();
    private volatile @Nullable MessageHandler handler;
    private volatile @Nullable End end;
    private volatile @Nullable HawserException shut;

    // On the loop: whether anything has been queued since the handler last found the queue empty.
    private boolean backlog;
    private int batchMessages;
    private long batchBytes;

    Inbox(StreamContext context, Window window, Outbox outbox, Calls calls) {
        this.context = context;
        this.window = window;
        this.outbox = outbox;
        this.calls = calls;
        this.checked = context.options().get(Option.CHECKED);
        this.view = new LentMessage(outbox, window);
        this.drain = context.signal(this::drain);
    }

    @Nullable
    Message receive(long timeoutNs) throws HawserException, InterruptedException {
        for (long leftNs = timeoutNs; leftNs >= 0; leftNs = gate.await("receive", leftNs)) {
            boolean ended = end != null;
            Message message = poll();
            if (message != null || ended) {
                return message;
            }
        }
        throw new HawserException.Timeout(
                "receive failed: no message came from " + context.peer() + " within " + Units.time(timeoutNs), null);
    }

    @Nullable
    Message poll() throws HawserException {
        if (handler != null) {
            throw new IllegalStateException("this stream's messages go to its onMessage handler");
        }
        // Read first: every message was queued before the end was set.
        End ended = end;
        OwnedMessage message = queue.poll();
        HawserException closed = shut;
        if (closed != null) {
            dropQueued(message);
            throw Failures.during("receive", closed);
        }
        settleIfDrained();
        if (message == null && ended != null && ended.error() != null) {
            throw Failures.during("receive", ended.error());
        }
        return message;
    }

    void onMessage(MessageHandler messageHandler) {
        synchronized (this) {
            if (handler != null) {
                throw new IllegalStateException("this stream already has an onMessage handler");
            }
            handler = messageHandler;
        }
        gate.signal();
        drain.raise();
    }

    CompletableFuture<Void> inputEnded() {
        return Failures.view(inputEnded);
    }

    /** From any thread: this end reads no more, so drop what is here and what is still to come. */
    void shut(HawserException reason) {
        if (shut == null) {
            shut = reason;
        }
        dropQueued(queue.poll());
        gate.signal();
        calls.end(reason);
        inputEnded.completeExceptionally(reason);
    }

    boolean isShut() {
        return shut != null;
    }

    @Override
    public void hold() {
        holds.incrementAndGet();
    }

    @Override
    public void letGo() {
        if (holds.decrementAndGet() == 0) {
            drain.raise();
        }
    }

    /** The rest runs on the loop. */
    boolean takesInPlace(int tag) {
        return Records.kind(tag) == Records.REPLY ? calls.handlerOf(Records.call(tag)) != null : handler != null;
    }

    void beginBatch() {
        context.loop().setThrottle(this);
    }

    void endBatch() {
        context.loop().setThrottle(null);
        context.counters().add(Counter.MESSAGES_RECEIVED, batchMessages);
        context.counters().add(Counter.BYTES_RECEIVED, batchBytes);
        batchMessages = 0;
        batchBytes = 0;
        if (backlog) {
            gate.signal();
        }
    }

    /** {@code whole} is an array that holds just this message and may be kept, if there is one. */
    void deliver(MemorySegment memory, long at, int size, int tag, byte @Nullable [] whole) {
        batchMessages++;
        batchBytes += size;
        MessageHandler to = handler;
        if (to == null || backlog || shut != null || holds.get() != 0 || Records.kind(tag) == Records.REPLY) {
            deliverOtherwise(memory, at, size, tag, whole);
        } else if (!lend(to, memory, at, size, tag)) {
            window.consumeOnLoop(size);
        }
    }

    private void deliverOtherwise(MemorySegment memory, long at, int size, int tag, byte @Nullable [] whole) {
        if (shut != null) {
            window.consumeOnLoop(size);
        } else if (Records.kind(tag) == Records.REPLY) {
            MessageHandler caller = calls.handlerOf(Records.call(tag));
            if (caller == null) {
                calls.onReply(Records.call(tag), own(memory, at, size, tag, whole));
            } else if (!lend(caller, memory, at, size, tag)) {
                window.consumeOnLoop(size);
            }
        } else {
            queue.add(own(memory, at, size, tag, whole));
            backlog = true;
            if (shut != null) {
                dropQueued(queue.poll());
            } else if (handler != null && holds.get() == 0) {
                drain.raiseOnLoop();
            }
        }
    }

    /** No more will come. {@code error} is null at a clean end. Only the first end counts. */
    void end(@Nullable HawserException error) {
        if (end == null) {
            end = new End(error);
            gate.signal();
            calls.end(
                    error != null
                            ? error
                            : new HawserException.Closed(
                                    context.peer() + " has ended its side of the stream, and cannot reply", null));
            settleIfDrained();
        }
    }

    private boolean worthWaking() {
        return !queue.isEmpty() || end != null || shut != null || handler != null;
    }

    private OwnedMessage own(MemorySegment memory, long at, int size, int tag, byte @Nullable [] whole) {
        return new OwnedMessage(outbox, window, whole != null ? whole : OwnedMessage.copyOf(memory, at, size), tag);
    }

    /** Runs the handler, and returns whether it kept the message. */
    private boolean lend(MessageHandler to, MemorySegment memory, long at, int size, int tag) {
        if (!checked) {
            return run(to, view.lend(memory, at, size, tag));
        }
        try (Arena arena = Arena.ofConfined()) {
            // Odd on purpose, since no alignment is promised.
            MemorySegment copy = arena.allocate(size + 1L, Long.BYTES);
            MemorySegment.copy(memory, at, copy, 1, size);
            return run(to, new LentMessage(outbox, window).lend(copy, 1, size, tag));
        }
    }

    private boolean run(MessageHandler to, LentMessage message) {
        try {
            to.onMessage(message);
        } catch (Throwable e) {
            shut(context.handlerFailed(e));
        }
        return message.giveBack();
    }

    private void drain() {
        MessageHandler to = handler;
        if (to == null) {
            return;
        }
        context.loop().setThrottle(this);
        try {
            for (int i = 0; i < QUEUED_PER_TURN; i++) {
                if (holds.get() > 0 || shut != null) {
                    return;
                }
                OwnedMessage message = queue.poll();
                if (message == null) {
                    backlog = false;
                    settleIfDrained();
                    return;
                }
                if (!lend(to, message.memory, 0, message.size, message.tag)) {
                    message.close();
                }
            }
            drain.raiseOnLoop();
        } finally {
            context.loop().setThrottle(null);
            settleIfDrained();
        }
    }

    private void dropQueued(@Nullable OwnedMessage first) {
        for (OwnedMessage message = first; message != null; message = queue.poll()) {
            message.close();
        }
    }

    private void settleIfDrained() {
        End ended = end;
        if (ended != null && queue.isEmpty() && shut == null) {
            Failures.settle(inputEnded, ended.error());
        }
    }
}
