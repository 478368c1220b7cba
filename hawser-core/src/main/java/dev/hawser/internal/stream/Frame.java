package dev.hawser.internal.stream;

import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.path.Path;
import org.jspecify.annotations.Nullable;

/** A DATA frame in the send log, from its first record until the peer acknowledges it. Reused. */
final class Frame {
    @Nullable
    Frame next;

    /** The header and the records, or just the header if there is a body. Null if it was passed through. */
    @Nullable
    Chunk head;

    int headOffset;
    int headLength;

    /** A slice of a large message. */
    @Nullable
    Chunk body;

    int bodyOffset;
    int bodyLength;

    int sequence;
    boolean ackNow;

    /** What the records that begin here cost in the peer's window. */
    int cost;

    /** What this frame counts in the send queue: its bytes, and buffer space that went unused before it. */
    int charge;

    /** The messages that end here, and their payload. */
    int messages;

    int payload;

    /** Where it was last sent; null while it waits to be sent, or to be sent again. */
    @Nullable
    Path path;

    void clear() {
        if (head != null) {
            head.release();
        }
        if (body != null) {
            body.release();
        }
        head = null;
        body = null;
        path = null;
        bodyLength = 0;
        ackNow = false;
        cost = 0;
        messages = 0;
        payload = 0;
    }
}
