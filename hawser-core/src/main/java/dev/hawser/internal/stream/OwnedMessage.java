package dev.hawser.internal.stream;

import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.internal.wire.Records;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * A message on the heap, which can outlive its connection and node. Until it is closed it counts in its stream's window
 * and its node's budget, unless it is a reply. One in a caller's region counts in neither.
 */
final class OwnedMessage extends ReceivedMessage {
    /** What it counts for in the window. */
    final int held;

    private final AtomicBoolean closed = new AtomicBoolean();

    OwnedMessage(StreamState stream, byte[] bytes, int tag) {
        this(stream, bytes, bytes.length, tag);
    }

    /** The array may be longer than the message, by a request's trailer. */
    OwnedMessage(StreamState stream, byte[] bytes, int size, int tag) {
        super(stream);
        this.memory = MemorySegment.ofArray(bytes);
        this.size = size;
        this.held = Records.kind(tag) == Records.REPLY ? 0 : held(size, tag);
        this.tag = tag;
    }

    /** Creates a message that lies in its caller's region. */
    OwnedMessage(StreamState stream, MemorySegment inRegion, int tag) {
        super(stream);
        this.memory = inRegion;
        this.held = 0;
        this.size = (int) inRegion.byteSize();
        this.tag = tag;
    }

    static int held(int size, int tag) {
        return Records.HEADER + size + Records.trailer(tag);
    }

    /** From now on, {@link #kept} says whether the worker's handler has taken the message over. */
    void lendToWorker() {
        kept = false;
        onWorker = true;
    }

    static byte[] copyOf(MemorySegment memory, long at, int size) {
        byte[] bytes = new byte[size];
        MemorySegment.copy(memory, ValueLayout.JAVA_BYTE, at, bytes, 0, size);
        return bytes;
    }

    @Override
    void check() {
        if (closed.get()) {
            throw new IllegalStateException("this message has been closed");
        }
    }

    @Override
    public Message keep() {
        check();
        kept = true;
        return this;
    }

    @Override
    public void close() {
        if (!closed.compareAndSet(false, true)) {
            return;
        }
        if (request != null) {
            giveUp(HawserException.Failed.UNANSWERED, "");
        }
        if (held > 0) {
            // Drop the bytes: they are no longer paid for, and the application may keep its reference to this object.
            memory = MemorySegment.NULL;
            stream.inbox.log.closed(held);
        }
    }
}
