package dev.hawser.netty;

import dev.hawser.HawserException;
import dev.hawser.spi.eventloop.PlainSocket;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;

/**
 * Reads a plain socket's first bytes to see whether they are Hawser's magic. It never reads past the magic's length.
 */
final class MagicReader {
    private static final byte[] MAGIC = PlainSocket.magic();

    private final PlainSocket socket;
    private byte[] bytes;

    MagicReader(PlainSocket socket) {
        this.socket = socket;
        this.bytes = socket.firstBytes();
    }

    /**
     * Reads once, and returns false at the end of the input. Call it only while {@link #isPossible} is true and
     * {@link #isWhole} is false.
     */
    boolean read() throws HawserException {
        socket.buffer().copyFrom(MemorySegment.ofArray(bytes));
        int count = socket.read(bytes.length, MAGIC.length - bytes.length);
        bytes = socket.buffer().asSlice(0, bytes.length + Math.max(count, 0)).toArray(ValueLayout.JAVA_BYTE);
        return count >= 0;
    }

    /** Returns all that the peer has sent so far. */
    byte[] bytes() {
        return bytes;
    }

    /** Returns whether the bytes so far agree with the magic. */
    boolean isPossible() {
        int length = Math.min(bytes.length, MAGIC.length);
        return Arrays.equals(bytes, 0, length, MAGIC, 0, length);
    }

    boolean isWhole() {
        return bytes.length >= MAGIC.length && isPossible();
    }
}
