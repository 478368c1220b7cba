package dev.hawser;

import java.lang.foreign.MemorySegment;

/**
 * Memory acquired for one message, which the device reads in place. Only the thread that acquired it may use it, until
 * that thread sends or closes it; another thread gets {@link IllegalStateException}. The object is then reused: a stale
 * use never crashes the JVM but may damage another message, which {@link Option#CHECKED} detects.
 *
 * <p>A newly acquired buffer still holds bytes of earlier traffic, so write every byte that you send. The setters are
 * little-endian, allocate nothing, and throw {@link IndexOutOfBoundsException} outside the buffer. No method waits.
 */
public interface SendBuffer extends AutoCloseable {
    /** Returns the size that was acquired. */
    int size();

    /** Returns the memory, aligned to 8 bytes. */
    MemorySegment segment();

    void putByte(int offset, byte value);

    void putInt(int offset, int value);

    void putLong(int offset, long value);

    /** Copies {@code length} bytes to {@code offset}. */
    void put(int offset, MemorySegment source, long sourceOffset, int length);

    /** Sends the first {@code length} bytes and releases the buffer. Never waits. */
    void send(int length) throws HawserException;

    /** Releases the buffer without sending. Does nothing after {@link #send}. */
    @Override
    void close();
}
