package dev.hawser;

import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.ByteChannel;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * An ordered flow of messages in both directions. Messages arrive once, whole and in order.
 *
 * <p>Thread-safe. It is part of its {@link Connection} and has nothing to close. Once the connection has ended, sending
 * throws the {@link HawserException} that ended it; after {@link #shutdownOutput}, sending throws
 * {@link HawserException.Closed}.
 *
 * <p><b>Sending</b> copies the message into the send queue and returns. While that queue holds
 * {@link Option#SEND_QUEUE} bytes, or the node is at its {@link Option#MEMORY_LIMIT}, {@code send} and {@code acquire}
 * wait, for at most {@link Option#SEND_TIMEOUT} before they throw {@link HawserException.Timeout}, and their
 * {@code try} forms refuse. A loop thread cannot wait, so there {@code send} and {@code acquire} proceed without
 * waiting. A message handler that sent in this way is then given no further message until there is room; any other code
 * on a loop gets {@link HawserException.Limit} at the node's limit. A message over the peer's limit throws
 * {@link IllegalArgumentException}.
 *
 * <p><b>Receiving</b> is by {@link #receive} or by {@link #onMessage}. The peer stops sending while
 * {@link Option#WINDOW} bytes are unread or not yet closed, and sooner at the node's limit.
 *
 * <p><b>Requests</b> keep their place among the messages. A reply never waits behind messages or requests, so it may overtake them.
 */
public interface Stream extends Caller {
    /** Sends one message, and allocates nothing. */
    void send(MemorySegment message) throws HawserException, InterruptedException;

    /** Sends the parts as one message. */
    void send(MemorySegment... parts) throws HawserException, InterruptedException;

    /** Sends the parts as one message. */
    default void send(byte[]... parts) throws HawserException, InterruptedException {
        send(Segments.of(parts));
    }

    /** Sends the remaining bytes of the parts as one message, and advances their positions. */
    default void send(ByteBuffer... parts) throws HawserException, InterruptedException {
        send(Segments.of(parts));
        Segments.consume(parts);
    }

    /** Sends a copy of a received message, and allocates nothing. */
    void send(Message message) throws HawserException, InterruptedException;

    /**
     * Sends the parts as one message, which the device reads directly from the regions. It waits for room as
     * {@code send} does, and keeps its place among the other messages.
     *
     * @return a future that completes when the peer's node has confirmed the message, or fails with the connection.
     *     Until then the parts must not change; cancelling the future does not end the use of the parts any sooner.
     */
    CompletableFuture<Void> sendInPlace(Region... parts) throws HawserException, InterruptedException;

    /**
     * Sends a range of a file as one message. The calling thread reads it straight into the send queue, so it does not pass through the heap.
     *
     * @throws EOFException if the file ends within the range; nothing is sent then
     */
    void sendFile(FileChannel file, long position, int size) throws IOException, InterruptedException;

    /**
     * Like {@link #sendFile}, with a copy of {@code head} before the range. On TCP without encryption, with native calls, Linux sends a large range from the page cache without any copy. The calling thread still does the waiting for the disk.
     *
     * @return the future of {@link #flushAsync}. The file may be deleted or replaced at once, but the range must be neither overwritten nor cut off until the peer has confirmed the message.
     */
    CompletableFuture<Void> sendFileInPlace(MemorySegment head, Path file, long position, int size)
            throws IOException, InterruptedException;

    /**
     * Like {@link #sendFileInPlace}, but never waits, so a loop can call it. It sends nothing and returns false unless the queue has room, the range is in the page cache, and the kernel can send it from there. {@link #onWritable} tells only of room; in every other case, have a thread call {@code sendFileInPlace}, which also reports what is wrong with a file.
     */
    boolean trySendFileInPlace(MemorySegment head, Path file, long position, int size) throws HawserException;

    /** Sends one message if the queue has room, and returns whether it did. Allocates nothing. */
    boolean trySend(MemorySegment message) throws HawserException;

    /** Sends the parts as one message if the queue has room, and returns whether it did. */
    boolean trySend(MemorySegment... parts) throws HawserException;

    /** Sends the parts as one message if the queue has room, and returns whether it did. */
    default boolean trySend(byte[]... parts) throws HawserException {
        return trySend(Segments.of(parts));
    }

    /** Sends the parts as one message and advances their positions if the queue has room; returns whether it did. */
    default boolean trySend(ByteBuffer... parts) throws HawserException {
        boolean sent = trySend(Segments.of(parts));
        if (sent) {
            Segments.consume(parts);
        }
        return sent;
    }

    /**
     * Acquires a buffer of {@code size} bytes to fill and send in place. Messages go out in the order in which they are
     * sent, not acquired.
     */
    SendBuffer acquire(int size) throws HawserException, InterruptedException;

    /** Like {@link #acquire}, but returns null if the queue is full. */
    @Nullable
    SendBuffer tryAcquire(int size) throws HawserException;

    /**
     * Sets a handler, replacing any earlier one. It runs on the loop soon after each call of this method, and again
     * whenever the queue has room after a {@code try} form refused. Sending from the handler involves no hand-over
     * between threads. An exception from it aborts the connection.
     */
    void onWritable(WritableHandler handler);

    /**
     * Waits until the peer's node has confirmed every message sent so far.
     *
     * @throws HawserException.Timeout if the time passed; the stream is unharmed
     */
    void flush(Duration timeout) throws HawserException, InterruptedException;

    /** Completes when the peer's node has confirmed every message sent so far, or fails with the connection. */
    CompletableFuture<Void> flushAsync();

    /**
     * Sets which of the connection's streams sends first: a higher priority goes before a lower one, and equal ones
     * take turns, a frame of about 64 KiB at a time, or on TCP up to 1 MiB of a large message. It starts at 0, and affects only this end's sending.
     */
    void setPriority(int priority);

    /** Returns how many of the messages and requests sent on this stream the peer's node has confirmed. */
    long confirmed();

    /** Ends this direction after the messages already sent. Receiving goes on. Does not wait, and may be repeated. */
    void shutdownOutput();

    /**
     * Waits for the next message, for as long as the peer is alive. The caller must close it.
     *
     * @return null at the clean end of the stream, which means that everything the peer sent has arrived
     * @throws HawserException at any other end, after the messages that arrived before it
     */
    @Nullable
    Message receive() throws HawserException, InterruptedException;

    /**
     * Like {@link #receive()}, with a deadline.
     *
     * @throws HawserException.Timeout if the time passed; the stream is unharmed
     */
    @Nullable
    Message receive(Duration timeout) throws HawserException, InterruptedException;

    /**
     * Like {@link #receive(Duration)}, but the message lies at the start of {@code into}, and needs no closing. On RDMA the device puts a large message there itself, unless it had arrived before. This method returns or throws only when the device has let go of the region, whose bytes are undefined after a failure.
     *
     * @throws HawserException.Limit if the message is larger than the region; it remains the next message
     */
    @Nullable
    Message receive(Region into, Duration timeout) throws HawserException, InterruptedException;

    /**
     * Like {@link #receive(Region, Duration)}, without waiting. Regions get the messages in the order of these calls. The future completes only when the device has let go of the region, so {@code cancel} takes effect later, and returns false.
     */
    CompletableFuture<@Nullable Message> receiveAsync(Region into, Duration timeout);

    /** Like {@link #receive()}, but also returns null if no message is waiting; {@link #inputEnded} tells which. */
    @Nullable
    Message tryReceive() throws HawserException;

    /**
     * Hands every unread and future message to {@code handler}, on the loop and in place. It can be set once; setting it again, or {@code receive}, then throws
     * {@link IllegalStateException}.
     */
    void onMessage(MessageHandler handler);

    /**
     * Completes once the last message has been taken: normally at a clean end, and otherwise with the error. Each call
     * makes a future that is kept until then, so keep one rather than polling this method.
     */
    CompletableFuture<Void> inputEnded();

    /**
     * Like {@link #call(MemorySegment, Duration)}, with the reply in a region, as for {@link #receive(Region, Duration)}.
     *
     * @throws HawserException.Limit if the reply is larger than the region
     */
    Message call(MemorySegment request, Region replyInto, Duration timeout)
            throws HawserException, InterruptedException;

    /** Like {@link #callAsync(MemorySegment, Duration)}, with the reply in a region, as for {@link #receiveAsync}. */
    CompletableFuture<Message> callAsync(MemorySegment request, Region replyInto, Duration timeout);

    /**
     * Like {@link #callAsync(Duration, MemorySegment...)}, with a request that the device reads directly from the regions. The parts must not change until the future completes, which is only when the peer's node has them or the connection has ended. So a peer that is not reading delays even a timeout. Cancelling the future does not end the use of the parts any sooner.
     */
    CompletableFuture<Message> callInPlace(Duration timeout, Region... parts);

    /**
     * Sends a request if the queue has room, and returns whether it did; only then is {@code handler} told the outcome.
     * On the connection's loop it allocates nothing, and the handler sees the reply in place.
     */
    boolean tryCall(MemorySegment request, Duration timeout, ReplyHandler handler) throws HawserException;

    /**
     * Returns this stream as a blocking byte channel, without message boundaries. As with any NIO channel, an interrupt
     * closes it. Closing it closes the connection. One thread reads at a time, and one writes; on a loop thread both
     * throw {@link IllegalStateException}.
     */
    ByteChannel asChannel();
}
