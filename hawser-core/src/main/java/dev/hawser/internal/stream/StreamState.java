package dev.hawser.internal.stream;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.WritableHandler;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.WaitQueue;
import dev.hawser.internal.report.Counters;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One stream of a connection: its two logs in each direction. Messages and requests take one, and replies the other, so
 * that a reply never waits behind either. Thread-safe, unless a method says that it runs on the loop.
 */
public final class StreamState {
    /** One attempt at a send, which returns null if {@code mode} finds no room. */
    interface Attempt<T> {
        @Nullable
        T run(SendAdmission.Mode mode) throws HawserException;
    }

    final int id;
    final StreamContext context;
    final SendLog messages;
    final SendLog replies;
    final Inbox inbox;
    final Calls calls;
    final Requests requests;
    final Streams streams;
    private final int maxMessage;
    private final long sendTimeoutNs;
    private volatile int priority;

    StreamState(int id, Streams streams, StreamContext context) {
        this.id = id;
        this.streams = streams;
        this.context = context;
        this.maxMessage = context.peerMaxMessage();
        long timeoutNs = context.options().get(Option.SEND_TIMEOUT).toNanos();
        this.sendTimeoutNs = timeoutNs == 0 ? WaitQueue.FOREVER : timeoutNs;
        this.messages = new SendLog(Frames.log(id, false), this, context);
        this.replies = new SendLog(Frames.log(id, true), this, context);
        this.requests = new Requests(this);
        this.inbox = new Inbox(id, this, context);
        this.calls = new Calls(id, this, context);
    }

    /** Returns {@code size} if the peer accepts a message that large. */
    int checkSize(long size) {
        if (size < 0 || size > maxMessage) {
            throw new IllegalArgumentException("a message of " + size + " bytes is outside the 0 to " + maxMessage
                    + " that " + context.peer() + " accepts; split it, or raise max-message-size there");
        }
        return (int) size;
    }

    /** Sends a copy, waiting for room for as long as the send-timeout allows. */
    void send(SendLog log, MemorySegment source, long offset, int size, int tag)
            throws HawserException, InterruptedException {
        if (!log.admission.mayBarge() || !log.write(source, offset, size, tag, SendAdmission.Mode.IF_ROOM)) {
            sendWhenRoom(log, source, offset, size, tag);
        }
    }

    /** Waits in line for room, and sends a copy. Unlike {@link #whenRoom}, it allocates nothing. */
    private void sendWhenRoom(SendLog log, MemorySegment source, long offset, int size, int tag)
            throws HawserException, InterruptedException {
        if (Loop.current() != null) {
            var _ = log.write(source, offset, size, tag, SendAdmission.Mode.LOOP);
            return;
        }
        long deadlineNs = WaitQueue.deadline(sendTimeoutNs);
        log.admission.enter("send", deadlineNs, sendTimeoutNs);
        try {
            while (!log.write(source, offset, size, tag, SendAdmission.Mode.WAIT)) {
                log.admission.awaitRoom("send", deadlineNs, sendTimeoutNs);
            }
        } finally {
            log.admission.leave();
        }
    }

    /** Repeats an attempt to write to a log until it succeeds, waiting as {@link #send} does. */
    <T> T whenRoom(SendLog log, Attempt<T> attempt) throws HawserException, InterruptedException {
        return whenRoom("send", log, sendTimeoutNs, attempt);
    }

    <T> T whenRoom(String operation, SendLog log, long timeoutNs, Attempt<T> attempt)
            throws HawserException, InterruptedException {
        T result = log.admission.mayBarge() ? attempt.run(SendAdmission.Mode.IF_ROOM) : null;
        if (result != null) {
            return result;
        } else if (Loop.current() != null) {
            return Objects.requireNonNull(attempt.run(SendAdmission.Mode.LOOP));
        }
        long deadlineNs = WaitQueue.deadline(timeoutNs);
        log.admission.enter(operation, deadlineNs, timeoutNs);
        try {
            while ((result = attempt.run(SendAdmission.Mode.WAIT)) == null) {
                log.admission.awaitRoom(operation, deadlineNs, timeoutNs);
            }
            return result;
        } finally {
            log.admission.leave();
        }
    }

    /** Like {@link #send(SendLog, MemorySegment, long, int, int)}, for several parts. */
    void send(SendLog log, MemorySegment[] parts, int size, int tag) throws HawserException, InterruptedException {
        var _ = whenRoom(log, mode -> Parts.copy(log, parts, size, tag, 0, mode) ? log : null);
    }

    CompletableFuture<Void> flush() {
        CompletableFuture<Void> done = new CompletableFuture<>();
        Runnable await = () -> {
            if (replies.isConfirmed()) {
                messages.whenConfirmed(done);
                return;
            }
            CompletableFuture<Void> messagesDone = new CompletableFuture<>();
            CompletableFuture<Void> repliesDone = new CompletableFuture<>();
            messages.whenConfirmed(messagesDone);
            replies.whenConfirmed(repliesDone);
            var _ = CompletableFuture.allOf(messagesDone, repliesDone)
                    .whenComplete((_, error) -> Failures.settle(done, error == null ? null : error.getCause()));
            // A caller that gives up must leave nothing waiting in the logs.
            var _ = done.whenComplete((_, _) -> {
                messagesDone.cancel(false);
                repliesDone.cancel(false);
            });
        };
        if (!context.loop().execute(await)) {
            await.run();
        }
        return done;
    }

    void onWritable(WritableHandler handler) {
        replies.admission.onWritable(handler, false);
        messages.admission.onWritable(handler, true);
    }

    void shutdownOutput() {
        HawserException reason = new HawserException.Closed("the output to " + context.peer() + " was shut down", null);
        messages.finish(reason);
        replies.finish(reason);
    }

    /** The service stream's messages are not counted, but its frames count as the connection's. */
    Counters frameCounters() {
        return streams.counters();
    }

    int priority() {
        return priority;
    }

    void setPriority(int value) {
        priority = value;
    }

    /** This end sends and reads no more. What it has sent still goes out. */
    void shut(HawserException reason) {
        messages.shut(reason);
        replies.shut(reason);
        calls.shut(reason);
        inbox.shut(reason);
    }

    void abortStalledReader() {
        context.abortStalled("its application read and closed nothing", inbox::shut);
    }

    /** Describes why data does not move, in either direction, or returns an empty string. */
    String stall() {
        String in = inbox.stall();
        String out = messages.admission.stall();
        out = out.isEmpty() ? replies.admission.stall() : out;
        return (in.isEmpty() ? "" : "; stream " + id + " receives no more: " + in)
                + (out.isEmpty() ? "" : "; stream " + id + " cannot send: " + out);
    }

    // ---- On the loop

    void flowControlDue() {
        streams.flowControlDue();
    }

    void checkGaps() throws Violation {
        streams.checkGaps();
    }

    void onViolation(Violation violation) {
        streams.onViolation(violation);
    }

    /**
     * Reports the end of the messages only when the replies have all arrived too, because a reader that sees the end
     * may close the connection.
     */
    void onLogComplete() {
        if (calls.log.isComplete()) {
            calls.end(null);
            if (inbox.log.isComplete()) {
                inbox.end(null);
            }
        }
    }

    @Nullable
    ReceiveLog logOwingAck() {
        return inbox.log.owesAck() ? inbox.log : calls.log.owesAck() ? calls.log : null;
    }

    void onAck(long lead, long position) throws Violation {
        ((Frames.flags(lead) & Frames.ACKS_REPLIES) != 0 ? replies : messages).onAck(position);
    }

    SendLog sendLog(int log) {
        return Frames.holdsReplies(log) ? replies : messages;
    }

    ReceiveLog receiveLog(int log) {
        return Frames.holdsReplies(log) ? calls.log : inbox.log;
    }

    /**
     * The connection is over. Returns whether everything sent was confirmed.
     *
     * @param cleanInput whether all that the peer sent is known to have arrived
     */
    boolean end(HawserException reason, boolean cleanInput) {
        inbox.log.end();
        calls.log.end();
        boolean confirmed = messages.end(reason);
        confirmed &= replies.end(reason);
        calls.end(cleanInput ? null : reason);
        requests.end();
        inbox.end(cleanInput ? null : reason);
        return confirmed;
    }
}
