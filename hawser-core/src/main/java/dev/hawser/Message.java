package dev.hawser;

import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * A received message, for one thread at a time.
 *
 * <p>A message that {@code receive}, {@code call} or {@link #keep} returned belongs to the caller, outlives its
 * connection, and throws {@link IllegalStateException} once closed. A message passed to a {@link MessageHandler} is a
 * reused view of the receive buffer. If it is used after the handler has returned it may show other data, which
 * {@link Option#CHECKED} detects. On any thread but the handler's, the view throws {@link IllegalStateException}.
 *
 * <p>The getters are little-endian, allocate nothing, and throw {@link IndexOutOfBoundsException} outside the message.
 * Only {@code reply} waits.
 */
public interface Message extends AutoCloseable {
    int size();

    /** Returns the bytes, read-only and valid as long as the message. No alignment is promised. */
    MemorySegment segment();

    byte getByte(int offset);

    int getInt(int offset);

    long getLong(int offset);

    /** Copies {@code length} bytes from {@code offset} on. */
    void copyTo(int offset, MemorySegment target, long targetOffset, int length);

    default byte[] toByteArray() {
        byte[] bytes = new byte[size()];
        copyTo(0, MemorySegment.ofArray(bytes), 0, bytes.length);
        return bytes;
    }

    /** Returns whether this is a call's request that has not been answered. */
    boolean expectsReply();

    /**
     * Answers a call, once. It waits for room as {@code send} does.
     *
     * @throws IllegalStateException if no reply is expected
     */
    void reply(MemorySegment reply) throws HawserException, InterruptedException;

    /** Answers with a copy of a received message, which may be this one, and allocates nothing. */
    void reply(Message reply) throws HawserException, InterruptedException;

    /** Like {@link #reply(MemorySegment)}. */
    default void reply(byte[] reply) throws HawserException, InterruptedException {
        reply(MemorySegment.ofArray(reply));
    }

    /** Answers with the parts as one reply. */
    void reply(MemorySegment... parts) throws HawserException, InterruptedException;

    /** Answers with the parts as one reply. */
    default void reply(byte[]... parts) throws HawserException, InterruptedException {
        reply(Segments.of(parts));
    }

    /** Answers with the remaining bytes of the parts as one reply, and advances their positions. */
    default void reply(ByteBuffer... parts) throws HawserException, InterruptedException {
        reply(Segments.of(parts));
        Segments.consume(parts);
    }

    /** Answers with the parts as one reply, which the device reads directly, as for {@link Stream#sendInPlace}. */
    CompletableFuture<Void> replyInPlace(Region... parts) throws HawserException, InterruptedException;

    /**
     * Answers a call with an error, which the caller gets as {@link HawserException.Failed}. It never waits, and does nothing if the connection has ended.
     *
     * @param code 0 or more, with a meaning that the two applications agree on
     * @param text cut to 1,000 bytes
     * @throws IllegalStateException if no reply is expected
     */
    void fail(int code, String text);

    /**
     * Returns how much longer the caller will wait, which is zero once it has gone. The time that the request spent in the network is not subtracted.
     *
     * @throws IllegalStateException if no reply is expected
     */
    Duration timeLeft();

    /**
     * Returns a future that completes, on the loop, if the caller goes before it has been answered: by a timeout, a cancellation or the end of the connection.
     *
     * @throws IllegalStateException if no reply is expected
     */
    CompletableFuture<Void> abandoned();

    /** Answers a call if the send queue has room, and returns whether it did. */
    boolean tryReply(MemorySegment reply) throws HawserException;

    /**
     * Returns a message that the caller owns and must close. It takes over this message's right to reply and its share
     * of the receive window. A handler's view is copied; an owned message returns itself.
     */
    Message keep();

    /**
     * Fails the call, if this is a request without an answer. Frees the message's share of the receive window, and gives the message's memory back to the node's budget. Does
     * nothing the second time, or on a handler's view.
     */
    @Override
    void close();
}
