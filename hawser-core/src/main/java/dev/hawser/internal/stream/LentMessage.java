package dev.hawser.internal.stream;

import dev.hawser.Message;
import dev.hawser.internal.wire.Records;
import java.lang.foreign.MemorySegment;

/** A view of a message where it arrived, lent to a handler for one call. */
final class LentMessage extends ReceivedMessage {
    private static final long NOBODY = 0;

    /** A thread's id, since storing a reference would cost a write barrier. */
    private long holder;

    private boolean kept;

    LentMessage(Outbox outbox, Window window) {
        super(outbox, window);
    }

    @SuppressWarnings("ReferenceEquality")
    LentMessage lend(MemorySegment in, long at, int length, int recordTag) {
        holder = Thread.currentThread().threadId();
        if (memory != in) {
            memory = in;
        }
        offset = at;
        size = length;
        tag = recordTag;
        kept = false;
        return this;
    }

    /** Ends the loan, and returns whether a kept copy has taken over the share of the window. */
    boolean giveBack() {
        holder = NOBODY;
        return kept;
    }

    /** Leaves the payload's share of the window to {@link Lane#reopen}. */
    void keepBytesInWindow() {
        kept = true;
        window.consumeOnLoop(0);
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
        OwnedMessage copy = new OwnedMessage(outbox, window, OwnedMessage.copyOf(memory, offset, size), tag);
        kept = true;
        tag = Records.tag(Records.MESSAGE, 0);
        return copy;
    }

    @Override
    public void close() {}
}
