package dev.hawser.internal.wire;

import java.lang.foreign.MemorySegment;

/**
 * The records inside DATA frames, one for each message.
 *
 * <pre>
 *  0      4                          8
 *  | size | kind (top 2 bits), call  | payload, padded with zeros to a multiple of 8
 * </pre>
 *
 * A record that runs past the end of its frame goes on in the stream's next frames, which hold nothing else.
 */
public final class Records {
    public static final int HEADER = 8;

    public static final int MESSAGE = 0;
    public static final int REQUEST = 1;
    public static final int REPLY = 2;
    public static final int END = 3;

    public static final int MAX_CALL = (1 << 30) - 1;

    /** What a message costs in the window beyond its size, so that the window also bounds empty ones. */
    private static final int OVERHEAD = 64;

    private Records() {}

    public static int tag(int kind, int call) {
        return kind << 30 | call;
    }

    public static int kind(int tag) {
        return tag >>> 30;
    }

    public static int call(int tag) {
        return tag & MAX_CALL;
    }

    public static int cost(int size) {
        return size + OVERHEAD;
    }

    public static int padded(int size) {
        return (size + 7) & ~7;
    }

    public static void writeHeader(MemorySegment to, long at, int size, int tag) {
        to.set(Bytes.LONG, at, Integer.toUnsignedLong(size) | (long) tag << 32);
    }

    /** Clears what follows the payload of the record at {@code at}, whose size is no multiple of 8. */
    public static void writePadding(MemorySegment to, long at, int size) {
        long last = at + HEADER + (size & ~7);
        to.set(Bytes.LONG, last, to.get(Bytes.LONG, last) & ((1L << (size % Long.BYTES * Byte.SIZE)) - 1));
    }

    /** Returns the header, for {@link #size} and {@link #tagOf}. */
    public static long readHeader(MemorySegment from, long at) {
        return from.get(Bytes.LONG, at);
    }

    /** Returns whether these bytes begin with the end of a stream. */
    public static boolean isEnd(MemorySegment from, long at, int length) {
        return length >= HEADER && kind(tagOf(readHeader(from, at))) == END;
    }

    public static int size(long header) {
        return (int) header;
    }

    public static int tagOf(long header) {
        return (int) (header >>> 32);
    }
}
