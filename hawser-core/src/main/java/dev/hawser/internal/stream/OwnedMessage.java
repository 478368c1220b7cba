package dev.hawser.internal.stream;

import dev.hawser.Message;
import dev.hawser.MessageHandler;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.concurrent.atomic.AtomicBoolean;

/** A message on the heap. It holds nothing but its share of the window, so it can outlive its connection and node. */
final class OwnedMessage extends ReceivedMessage {
    private final AtomicBoolean closed = new AtomicBoolean();

    OwnedMessage(Outbox outbox, Window window, byte[] bytes, int tag) {
        super(outbox, window);
        this.memory = MemorySegment.ofArray(bytes);
        this.size = bytes.length;
        this.tag = tag;
    }

    static byte[] copyOf(MemorySegment memory, long at, int size) {
        byte[] bytes = new byte[size];
        MemorySegment.copy(memory, ValueLayout.JAVA_BYTE, at, bytes, 0, size);
        return bytes;
    }

    /** Lends this message to a handler, and is done with it. A copy that the handler keeps takes over its share. */
    void lendTo(MessageHandler handler) throws Exception {
        LentMessage lent = new LentMessage(outbox, window).lend(memory, 0, size, tag);
        try {
            handler.onMessage(lent);
        } finally {
            if (!lent.giveBack()) {
                close();
            }
        }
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
        return this;
    }

    @Override
    public void close() {
        if (closed.compareAndSet(false, true)) {
            window.consume(size);
        }
    }
}
