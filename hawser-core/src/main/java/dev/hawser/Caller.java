package dev.hawser;

import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * Makes calls: a {@link Stream} to its peer, or a {@link Client} to any of its servers. Thread-safe.
 *
 * <p>The request is copied, so its memory can be used again as soon as a method returns. The timeout covers any wait for room to send, and the server {@linkplain Message#timeLeft sees it}. The server also {@linkplain Message#abandoned hears} of a timeout, an interrupt or a cancelled future. The caller owns the reply, which holds up no other traffic even if it stays open.
 *
 * <p>A call that fails with {@link HawserException.NotRun} is safe to repeat. {@link HawserException.Failed} is the server's own answer. After any other failure the request may have been served.
 */
public interface Caller {
    /** Sends the parts as one request, and waits for the {@linkplain Message#reply reply}. */
    Message call(Duration timeout, MemorySegment... parts) throws HawserException, InterruptedException;

    /** Like {@link #call(Duration, MemorySegment...)}. */
    default Message call(Duration timeout, byte[]... parts) throws HawserException, InterruptedException {
        return call(timeout, Segments.of(parts));
    }

    /** Like {@link #call(Duration, MemorySegment...)}, with the buffers' remaining bytes. Their positions stay, so the call can be repeated. */
    default Message call(Duration timeout, ByteBuffer... parts) throws HawserException, InterruptedException {
        return call(timeout, Segments.of(parts));
    }

    /** Like {@link #call(Duration, MemorySegment...)}. */
    default Message call(MemorySegment request, Duration timeout) throws HawserException, InterruptedException {
        return call(timeout, request);
    }

    /** Like {@link #call(Duration, MemorySegment...)}. */
    default Message call(byte[] request, Duration timeout) throws HawserException, InterruptedException {
        return call(timeout, MemorySegment.ofArray(request));
    }

    /**
     * Like {@code call}, without waiting. It queues even when the send queue is full, and fails with {@link HawserException.Limit} only at the node's {@link Option#MEMORY_LIMIT}.
     */
    CompletableFuture<Message> callAsync(Duration timeout, MemorySegment... parts);

    /** Like {@link #callAsync(Duration, MemorySegment...)}. */
    default CompletableFuture<Message> callAsync(Duration timeout, byte[]... parts) {
        return callAsync(timeout, Segments.of(parts));
    }

    /** Like {@link #callAsync(Duration, MemorySegment...)}, with the buffers' remaining bytes. Their positions stay. */
    default CompletableFuture<Message> callAsync(Duration timeout, ByteBuffer... parts) {
        return callAsync(timeout, Segments.of(parts));
    }

    /** Like {@link #callAsync(Duration, MemorySegment...)}. */
    default CompletableFuture<Message> callAsync(MemorySegment request, Duration timeout) {
        return callAsync(timeout, request);
    }

    /** Like {@link #callAsync(Duration, MemorySegment...)}. */
    default CompletableFuture<Message> callAsync(byte[] request, Duration timeout) {
        return callAsync(timeout, MemorySegment.ofArray(request));
    }
}
