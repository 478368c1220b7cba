package dev.hawser;

import dev.hawser.internal.stream.Workers;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Takes a stream's messages, one at a time, on its connection's loop. It must not block, unless it is run by {@link #onThreads} or {@link #on}.
 *
 * <p>If it throws on a request, or returns with a request neither answered nor kept, that call alone {@linkplain HawserException.Failed fails}. The exception is logged here, and nothing of it is sent. An exception on any other message aborts the connection.
 */
@FunctionalInterface
public interface MessageHandler {
    /** Handles one message, which is valid only until this returns; {@link Message#keep} returns a copy that lasts. */
    void onMessage(Message message) throws Exception;

    /**
     * May supply the memory in which the next message is put together, for a handler that would otherwise copy the message to keep it. A TCP socket then reads straight into that memory.
     *
     * <p>It is called on the loop, and only for a message that arrives in pieces and is no request. The next call of {@link #onMessage} is for that message, whose bytes are then in the memory. Until that call, or until {@link Connection#closed} completes, the memory is Hawser's.
     *
     * @return at least {@code size} writable bytes, or null to leave it to Hawser
     */
    default @Nullable MemorySegment bufferFor(int size) {
        return null;
    }

    /** Like {@link #on}, with a virtual thread for each message. */
    static MessageHandler onThreads(int limit, MessageHandler handler) {
        return on(Thread.ofVirtual().name("hawser-worker")::start, limit, handler);
    }

    /**
     * Returns a handler that runs {@code handler} on the executor, where it may block, for at most {@code limit} messages at once and in no order. Give the one result to all the streams that share the limit. They take turns, and the messages that wait stay within their windows.
     *
     * <p>A reply from there does not wait for a full send queue. Instead, that stream's further requests wait. A request that the executor rejects fails with {@link HawserException.NotRun}.
     */
    static MessageHandler on(Executor executor, int limit, MessageHandler handler) {
        return new Workers(executor, limit, handler);
    }
}
