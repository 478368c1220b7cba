package dev.hawser.cli;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.RemoteKey;
import dev.hawser.internal.text.Units;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * What a client asks of {@code serve}. Requests are sent as calls, so no plain message, whatever its bytes, is mistaken
 * for one.
 *
 * <pre>
 * request   operation (4)  argument (4)                                            little-endian
 * reply     OK (8)  messages (8)  bytes (8)  heap bytes that the loop allocated (8)
 *           OK (8)  a remote key (17), for BORROW
 *           OK (8)  UTF-8, for DESCRIBE
 *           REFUSED (8)  the reason, in UTF-8
 * </pre>
 */
final class Control {
    /** Asks for the server's {@link Tally}. */
    static final int TALLY = 1;

    /** From now on, check plain messages as a sampled {@link Payload} of the argument's size, and do not echo them. */
    static final int SINK = 2;

    /** Asks the server to expose memory of the argument's size for reads and writes. A connection has one such region at a time. */
    static final int BORROW = 3;

    /** Asks the server to take that memory back and to clear it. */
    static final int REVOKE = 4;

    /** Asks the server to check that the memory is still clear, and to free it. */
    static final int RETURN = 5;

    /** Asks for the server's {@link Hardware}, as lines of text. */
    static final int DESCRIBE = 6;

    private static final int MAX_TEXT = 4000;

    static final int REQUEST_BYTES = 8;
    static final int REPLY_BYTES = 32;
    static final long OK = 0;
    static final long REFUSED = 1;

    private static final String NOT_A_SERVER = "the peer's answer is not that of 'hawser serve'";

    /** What the server has received on this connection, and what its loop thread has allocated in all. */
    record Tally(long messages, long bytes, long allocatedBytes) {
        Tally since(Tally earlier) {
            return new Tally(
                    messages - earlier.messages, bytes - earlier.bytes, allocatedBytes - earlier.allocatedBytes);
        }
    }

    private Control() {}

    static Tally ask(Connection connection, int operation, int argument, Duration timeout)
            throws IOException, InterruptedException {
        return call(
                connection,
                operation,
                argument,
                timeout,
                REPLY_BYTES,
                reply -> new Tally(reply.getLong(8), reply.getLong(16), reply.getLong(24)));
    }

    static RemoteKey borrow(Connection connection, int bytes, Duration timeout)
            throws IOException, InterruptedException {
        try {
            RemoteKey key = call(
                    connection,
                    BORROW,
                    bytes,
                    timeout,
                    Long.BYTES + RemoteKey.BYTES,
                    reply -> RemoteKey.from(reply.segment(), Long.BYTES));
            if (key.size() != bytes) {
                throw new IOException("the server lent " + key.size() + " bytes instead of " + bytes);
            }
            return key;
        } catch (IllegalArgumentException e) {
            throw new IOException(NOT_A_SERVER, e);
        }
    }

    static List<String> describe(Connection connection, Duration timeout) throws IOException, InterruptedException {
        return call(
                connection,
                DESCRIBE,
                0,
                timeout,
                -1,
                reply -> text(reply).lines().toList());
    }

    private static String text(Message reply) {
        return new String(
                reply.toByteArray(), Long.BYTES, Math.min(reply.size() - Long.BYTES, MAX_TEXT), StandardCharsets.UTF_8);
    }

    /** {@code replyBytes} is -1 for a reply of any length. */
    private static <T> T call(
            Connection connection,
            int operation,
            int argument,
            Duration timeout,
            int replyBytes,
            Function<Message, T> reading)
            throws IOException, InterruptedException {
        byte[] request = ByteBuffer.allocate(REQUEST_BYTES)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putInt(operation)
                .putInt(argument)
                .array();
        try (Message reply = connection.call(request, timeout)) {
            if ((replyBytes < 0 ? reply.size() >= Long.BYTES : reply.size() == replyBytes) && reply.getLong(0) == OK) {
                return reading.apply(reply);
            }
            if (reply.size() > Long.BYTES && reply.getLong(0) == REFUSED) {
                throw new IOException("the server refused: " + text(reply));
            }
            throw new IOException(NOT_A_SERVER);
        } catch (HawserException.Timeout e) {
            throw unanswered(timeout, e);
        }
    }

    static IOException unanswered(Duration timeout, @Nullable Throwable cause) {
        return new IOException(
                "no answer within " + Units.time(timeout.toNanos())
                        + ": check that the peer is 'hawser serve', or raise --timeout",
                cause);
    }
}
