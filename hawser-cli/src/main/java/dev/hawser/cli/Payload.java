package dev.hawser.cli;

import dev.hawser.Connection;
import dev.hawser.Message;
import dev.hawser.SendBuffer;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * Messages whose content follows from their size and sequence number, so that either end can check them without
 * allocating. Each message has a stamp in its first and last 8 bytes. In every {@code interval}th message, all bytes
 * are generated and checked.
 */
final class Payload {
    /** A prime, so that the fully checked messages do not always land in the same buffers of a ring. */
    static final int SAMPLED = 61;

    static final int EVERY = 1;

    private static final int CACHE_LINE = 64;
    private static final int FILLER_BYTES = 64 * 1024;
    private static final MemorySegment FILLER = Arena.global().allocate(FILLER_BYTES);

    private final int size;
    private final int interval;

    Payload(int size, int interval) {
        this.size = size;
        this.interval = interval;
    }

    /** Returns a payload that is known to suit both ends' limits. */
    static Payload fitting(Connection connection, int size, int interval) throws IOException {
        if (size > connection.maxMessageSize()) {
            throw new IOException("the peer accepts messages of at most " + connection.maxMessageSize() + " bytes, not "
                    + size + ": lower --size, or raise --option max-message-size at both ends");
        }
        return new Payload(size, interval);
    }

    int size() {
        return size;
    }

    /** Does the same work as the benchmark: a copy of the whole, except that a small message gets only its stamps. */
    void write(SendBuffer buffer, long sequence) {
        if (isFullyChecked(sequence)) {
            int at = 0;
            for (; at <= size - Long.BYTES; at += Long.BYTES) {
                buffer.putLong(at, word(sequence, at));
            }
            for (; at < size; at++) {
                buffer.putByte(at, lastByte(sequence, at));
            }
        } else {
            for (int at = 0; size > CACHE_LINE && at < size; at += FILLER_BYTES) {
                buffer.put(at, FILLER, 0, Math.min(FILLER_BYTES, size - at));
            }
            buffer.putLong(0, word(sequence, 0));
            buffer.putLong(size - Long.BYTES, word(sequence, size));
        }
    }

    void check(Message message, long sequence) throws IOException {
        if (message.size() != size) {
            throw new IOException("message " + sequence + " has " + message.size() + " bytes instead of " + size);
        }
        if (!(isFullyChecked(sequence) ? allMatches(message, sequence) : stampsMatch(message, sequence))) {
            throw new IOException("message " + sequence + " is damaged or out of order");
        }
    }

    private boolean allMatches(Message message, long sequence) {
        long difference = 0;
        int at = 0;
        for (; at <= size - Long.BYTES; at += Long.BYTES) {
            difference |= message.getLong(at) ^ word(sequence, at);
        }
        for (; at < size; at++) {
            difference |= message.getByte(at) ^ lastByte(sequence, at);
        }
        return difference == 0;
    }

    private boolean stampsMatch(Message message, long sequence) {
        return message.getLong(0) == word(sequence, 0) && message.getLong(size - Long.BYTES) == word(sequence, size);
    }

    private boolean isFullyChecked(long sequence) {
        return size < 2 * Long.BYTES || interval == EVERY || sequence % SAMPLED == 0;
    }

    private static long word(long sequence, int offset) {
        return (sequence + 1) * 0x9e3779b97f4a7c15L + offset * 0xbf58476d1ce4e5b9L;
    }

    private static byte lastByte(long sequence, int offset) {
        return (byte) (word(sequence, offset) >>> 56);
    }
}
