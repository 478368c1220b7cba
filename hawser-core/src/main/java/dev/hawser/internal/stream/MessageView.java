package dev.hawser.internal.stream;

import dev.hawser.Message;
import dev.hawser.MessageHandler;
import dev.hawser.internal.memory.Unchecked;
import dev.hawser.internal.wire.Bytes;
import dev.hawser.internal.wire.Records;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** A view of a message in the buffer where it arrived. It is valid only during one call of a handler. */
final class MessageView extends ReceivedMessage {
    private static final long NOBODY = 0;

    private final boolean checked;

    /** The id of the thread that may use the view. Storing the Thread itself would cost a GC write barrier. */
    private long holder;

    /**
     * The address of {@link #memory} for {@link Unchecked}, or 0. The view is usable only while the loop is handling
     * the frame, so the memory cannot be freed meanwhile.
     */
    private long base;

    MessageView(StreamState stream, boolean checked) {
        super(stream);
        this.checked = checked;
    }

    /**
     * Makes the view usable by the calling thread, which must run no application code but the handler
     * until {@link #finish}.
     */
    void begin(MemorySegment frame, long frameBase) {
        memory = frame;
        base = frameBase;
        holder = Thread.currentThread().threadId();
    }

    void finish() {
        holder = NOBODY;
    }

    /** Lets go of the last message's memory. */
    void forget() {
        memory = MemorySegment.NULL;
        base = 0;
    }

    boolean isChecked() {
        return checked;
    }

    @SuppressWarnings("ReferenceEquality")
    void deliverTo(MessageHandler handler, MemorySegment in, long at, int length, int recordTag) throws Exception {
        if (checked) {
            deliverCopyTo(handler, in, at, length, recordTag);
            return;
        }
        if (memory != in) {
            memory = in;
            base = 0;
        }
        moveTo(at, length, recordTag);
        handler.onMessage(this);
    }

    /** Shows another record of the same memory. */
    void moveTo(long at, int length, int recordTag) {
        offset = at;
        size = length;
        tag = recordTag;
        kept = false;
    }

    /** For the checked mode: delivers a new view of a copy. Both end with the call, so any later use throws. */
    private void deliverCopyTo(MessageHandler handler, MemorySegment in, long at, int length, int recordTag)
            throws Exception {
        MessageView once = new MessageView(stream, false);
        once.begin(MemorySegment.NULL, 0);
        try (Arena arena = Arena.ofConfined()) {
            // The copy starts at an odd address on purpose, since the API promises no alignment.
            MemorySegment copy = arena.allocate(length + 1L, Long.BYTES);
            MemorySegment.copy(in, at, copy, 1, length);
            once.deliverTo(handler, copy, 1, length, recordTag);
        } finally {
            once.finish();
        }
    }

    @Override
    public long getLong(int at) {
        long index = index(at, Long.BYTES);
        return base != 0 ? Unchecked.get(base + index) : memory.get(Bytes.LONG, index);
    }

    @Override
    void check() {
        if (holder != Thread.currentThread().threadId()) {
            throw new IllegalStateException(
                    "this message was lent to a handler, and is valid only during that call; use keep() for one that lasts");
        }
    }

    @Override
    public Message keep() {
        check();
        if (kept) {
            throw new IllegalStateException("this message has been kept already");
        }
        OwnedMessage copy = new OwnedMessage(stream, OwnedMessage.copyOf(memory, offset, size), tag);
        if (Records.kind(tag) == Records.REQUEST) {
            copy.deadlineNs = deadlineNs;
            copy.request = heldRequest();
        }
        kept = true;
        if (Records.kind(tag) != Records.REPLY) {
            tag = Records.PLAIN;
            stream.inbox.log.retain(copy.held);
            stream.inbox.log.opened();
        }
        return copy;
    }

    @Override
    public void close() {}
}
