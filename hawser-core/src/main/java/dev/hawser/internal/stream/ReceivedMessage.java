package dev.hawser.internal.stream;

import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.MessageHandler;
import dev.hawser.Region;
import dev.hawser.internal.memory.RegionView;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.wire.Bytes;
import dev.hawser.internal.wire.Records;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** What {@link OwnedMessage} and {@link MessageView} have in common: reading, and replying. */
abstract sealed class ReceivedMessage implements Message permits OwnedMessage, MessageView {
    final StreamState stream;
    MemorySegment memory = MemorySegment.NULL;
    long offset;
    int size;
    int tag;

    /** Whether the handler has called {@link #keep}. */
    boolean kept;

    /** For a request: when its caller gives up. */
    long deadlineNs;

    /** Null unless this is a request that may outlive its handler. */
    Requests.@Nullable Request request;

    /** Whether a reply may exceed the send queue, because the stream's further requests then wait. */
    boolean onWorker;

    ReceivedMessage(StreamState stream) {
        this.stream = stream;
    }

    /** Throws unless the message may still be used. */
    abstract void check();

    @Override
    public final int size() {
        check();
        return size;
    }

    @Override
    public final MemorySegment segment() {
        check();
        return memory.asSlice(offset, size).asReadOnly();
    }

    @Override
    public final byte getByte(int at) {
        return memory.get(ValueLayout.JAVA_BYTE, index(at, Byte.BYTES));
    }

    @Override
    public final int getInt(int at) {
        return memory.get(Bytes.INT, index(at, Integer.BYTES));
    }

    @Override
    public long getLong(int at) {
        return memory.get(Bytes.LONG, index(at, Long.BYTES));
    }

    @Override
    public final void copyTo(int at, MemorySegment target, long targetOffset, int length) {
        MemorySegment.copy(memory, index(at, length), target, targetOffset, length);
    }

    @Override
    public final boolean expectsReply() {
        check();
        return Records.kind(tag) == Records.REQUEST;
    }

    @Override
    public final void reply(MemorySegment reply) throws HawserException, InterruptedException {
        reply(reply, 0, reply.byteSize());
    }

    @Override
    public final void reply(Message reply) throws HawserException, InterruptedException {
        if (reply instanceof ReceivedMessage received) {
            reply(received.memory, received.offset, received.size());
        } else {
            reply(reply.segment());
        }
    }

    @Override
    public final void reply(MemorySegment... parts) throws HawserException, InterruptedException {
        int length = checkReply(Parts.size(parts));
        if (isWanted()
                && !(onWorker
                        && Parts.copy(stream.replies, parts, length, replyTag(), 0, SendAdmission.Mode.PAST_QUEUE))) {
            stream.send(stream.replies, parts, length, replyTag());
        }
        onAnswered();
    }

    @Override
    public final CompletableFuture<Void> replyInPlace(Region... parts) throws HawserException, InterruptedException {
        var _ = checkReply(0);
        List<RegionView> views = Parts.views(stream, parts);
        StreamState.Attempt<CompletableFuture<Void>> attempt =
                mode -> Parts.inPlace(stream, stream.replies, views, replyTag(), 0, mode);
        CompletableFuture<Void> done = onWorker ? attempt.run(SendAdmission.Mode.PAST_QUEUE) : null;
        done = done != null ? done : stream.whenRoom(stream.replies, attempt);
        onAnswered();
        return done;
    }

    @Override
    public final boolean tryReply(MemorySegment reply) throws HawserException {
        int length = checkReply(reply.byteSize());
        boolean sent = !isWanted() || stream.replies.write(reply, 0, length, replyTag(), SendAdmission.Mode.TRY);
        if (sent) {
            onAnswered();
        }
        return sent;
    }

    @Override
    public final void fail(int code, String text) {
        var _ = checkReply(0);
        if (code < 0) {
            throw new IllegalArgumentException("an error's code must be 0 or more, not " + code);
        }
        giveUp(code, text);
    }

    @Override
    public final Duration timeLeft() {
        var _ = checkReply(0);
        boolean gone = request != null && request.abandoned.isDone();
        return Duration.ofNanos(
                gone
                        ? 0
                        : Math.max(
                                0, deadlineNs - stream.context.loop().fabric().nanoTime()));
    }

    @Override
    public final CompletableFuture<Void> abandoned() {
        var _ = checkReply(0);
        return Failures.view(heldRequest().abandoned);
    }

    /** Runs a handler on this request, and fails the call if the handler leaves it without an answer. */
    final void serveWith(MessageHandler handler) {
        try {
            handler.onMessage(this);
            if (!kept) {
                giveUp(HawserException.Failed.UNANSWERED, "");
            }
        } catch (Throwable e) {
            giveUp(HawserException.Failed.THREW, "");
            if (!(e instanceof HawserException && stream.replies.isShut())) {
                stream.context.loop().errors().report("a handler failed, which fails its call", e);
            }
        }
    }

    /** Answers with an error, unless the call has had its answer or been cancelled. */
    final void giveUp(int code, String text) {
        Requests.Request held = request;
        if (held != null ? !held.over : Records.kind(tag) == Records.REQUEST) {
            stream.requests.fail(held != null ? held.number : Records.call(tag), code, text);
            onAnswered();
        } else if (Records.kind(tag) == Records.REQUEST) {
            tag = Records.PLAIN;
        }
    }

    final Requests.Request heldRequest() {
        if (request == null) {
            request = stream.requests.hold(Records.call(tag));
        }
        return request;
    }

    private void reply(MemorySegment reply, long at, long size) throws HawserException, InterruptedException {
        int length = checkReply(size);
        if (isWanted()
                && !(onWorker && stream.replies.write(reply, at, length, replyTag(), SendAdmission.Mode.PAST_QUEUE))) {
            stream.send(stream.replies, reply, at, length, replyTag());
        }
        onAnswered();
    }

    private boolean isWanted() {
        return request == null || !request.over;
    }

    private void onAnswered() {
        tag = Records.PLAIN;
        if (request != null) {
            stream.requests.onAnswered(request);
        }
    }

    private int replyTag() {
        return Records.tag(Records.REPLY, Records.call(tag));
    }

    private int checkReply(long length) {
        if (!expectsReply()) {
            throw new IllegalStateException("this message is not a call's request, or has been answered");
        }
        return stream.checkSize(length);
    }

    final long index(int at, int length) {
        check();
        return offset + Bytes.checkRange(at, length, size);
    }
}
