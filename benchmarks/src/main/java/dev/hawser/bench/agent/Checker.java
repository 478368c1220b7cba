package dev.hawser.bench.agent;

import dev.hawser.Message;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.SplittableRandom;

/**
 * The server's side of one connection. A message has a stamp at each end: its number, and below that the flags here.
 * Like the C tools, no contender fills its messages, except for the first of each test, which is checked whole. But see {@link #TOUCH}.
 */
final class Checker {
    /** Send the message back. */
    static final long ECHO = 1;

    /** Send back {@link #CONFIRMATION} bytes with its stamp, which says that all before it arrived too. */
    static final long CONFIRM = 2;

    /** Between its stamps, it is {@link #PATTERN}. */
    static final long WHOLE = 4;

    static final int FLAG_BITS = 3;
    static final int CONFIRMATION = 16;
    static final MemorySegment PATTERN = pattern();

    /**
     * Set on one host, where a message that nobody touches need not move at all. A sender then has a payload of more than 64 bytes in a buffer of its own, and the receiver reads a word from each of its cache lines.
     */
    static final boolean TOUCH = Boolean.getBoolean("bench.touch");

    private static final int CACHE_LINE = 64;

    /** Keeps the compiler from dropping the reads. */
    @SuppressWarnings("UnusedVariable")
    private static long sum;

    private long expected;

    static boolean touches(int size) {
        return TOUCH && size > CACHE_LINE;
    }

    static void touch(MemorySegment message) {
        long words = 0;
        for (int at = CACHE_LINE, end = (int) message.byteSize(); at < end; at += CACHE_LINE) {
            words += message.get(ValueLayout.JAVA_LONG_UNALIGNED, at);
        }
        sum = words;
    }

    /** Like {@link #touch(MemorySegment)}, without the allocation of a segment. */
    static void touch(Message message) {
        long words = 0;
        for (int at = CACHE_LINE, end = message.size(); at < end; at += CACHE_LINE) {
            words += message.getLong(at);
        }
        sum = words;
    }

    void check(long first, long last) {
        if (first != last || first >>> FLAG_BITS != expected++) {
            throw new IllegalStateException("message " + (expected - 1) + " is damaged or out of order");
        }
    }

    static void checkWhole(MemorySegment message) {
        long end = message.byteSize() - Long.BYTES;
        if (MemorySegment.mismatch(message, Long.BYTES, end, PATTERN, Long.BYTES, end) >= 0) {
            throw new IllegalStateException("a message of " + message.byteSize() + " bytes is damaged");
        }
    }

    private static MemorySegment pattern() {
        byte[] bytes = new byte[Library.MAX_SIZE];
        new SplittableRandom(1).nextBytes(bytes);
        return Arena.global().allocateFrom(ValueLayout.JAVA_BYTE, bytes);
    }
}
