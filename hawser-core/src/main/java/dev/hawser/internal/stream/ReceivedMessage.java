package dev.hawser.internal.stream;

import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.internal.wire.Bytes;
import dev.hawser.internal.wire.Records;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Objects;

/** What {@link OwnedMessage} and {@link MessageView} have in common: reading, and replying. */
abstract sealed class ReceivedMessage implements Message permits OwnedMessage, MessageView {
    final StreamState stream;
    MemorySegment memory = MemorySegment.NULL;
    long offset;
    int size;
    int tag;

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
    public final boolean tryReply(MemorySegment reply) throws HawserException {
        int length = checkReply(reply.byteSize());
        boolean sent = stream.replies.write(reply, 0, length, replyTag(), SendAdmission.Mode.TRY);
        tag = sent ? Records.PLAIN : tag;
        return sent;
    }

    private void reply(MemorySegment reply, long at, long length) throws HawserException, InterruptedException {
        stream.send(stream.replies, reply, at, checkReply(length), replyTag());
        tag = Records.PLAIN;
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
        return offset + Objects.checkFromIndexSize(at, length, size);
    }
}
