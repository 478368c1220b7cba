package dev.hawser.internal.remote;

import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.SendBuffer;
import dev.hawser.Stream;
import dev.hawser.internal.report.Counters;
import dev.hawser.internal.stream.StreamContext;
import dev.hawser.internal.wire.Asks;
import dev.hawser.internal.wire.Service;
import dev.hawser.internal.wire.ServiceCodec;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * The stream that carries {@link Service} messages. Like any stream it delivers once and in order across a failover,
 * which is what lets the exchanges on it do without sequence numbers.
 */
final class ServiceStream {
    /** Takes a message, which is valid during the call. */
    interface Listener {
        void onMessage(Message message) throws Violation;
    }

    private static final int WINDOW = 2 << 20;
    private static final int MAX_MESSAGE = Asks.MAX_DATA + 32;

    /**
     * More than an honest pair of ends can have unanswered in both directions, so they never hold each other up. A peer
     * that asks without reading fills it, and is then not listened to.
     */
    private static final int SEND_QUEUE = 8 << 20;

    private final Stream stream;
    private final Conduit conduit;
    private final StreamContext context;
    private boolean broken;

    ServiceStream(Stream stream, Conduit conduit, StreamContext context) {
        this.stream = stream;
        this.conduit = conduit;
        this.context = context;
    }

    static StreamContext contextBeside(StreamContext of) {
        Options options = Options.builder()
                .set(Option.WINDOW, WINDOW)
                .set(Option.MAX_MESSAGE_SIZE, MAX_MESSAGE)
                .set(Option.SEND_QUEUE, SEND_QUEUE)
                .build();
        return new StreamContext(
                of.owner(),
                of.pool(),
                of.flush(),
                of.abort(),
                new Counters(null),
                of.peer(),
                options,
                MAX_MESSAGE,
                WINDOW);
    }

    void listen(Listener listener) {
        stream.onMessage(message -> {
            try {
                if (!broken) {
                    listener.onMessage(message);
                }
            } catch (Violation e) {
                broken = true;
                conduit.onViolation(e);
            }
        });
    }

    /** The rest runs on the loop. A message that is not sent is one of a connection that is ending. */
    void send(Service message) {
        byte[] bytes = ServiceCodec.encode(message);
        SendBuffer out = acquire(bytes.length);
        if (out != null) {
            send(out, 0, MemorySegment.ofArray(bytes), 0, bytes.length);
        }
    }

    /** Sends a read, or a write with its data. */
    void ask(Piece piece) {
        int length = (int) piece.length;
        SendBuffer out = acquire(piece.write ? Asks.WRITE_HEADER + length : Asks.READ_BYTES);
        if (out != null && piece.write) {
            Asks.putWrite(out, piece.key, piece.remoteOffset);
            send(out, Asks.WRITE_HEADER, piece.local().segment(), piece.localOffset, length);
        } else if (out != null) {
            Asks.putRead(out, piece.key, piece.remoteOffset, length);
            send(out, Asks.READ_BYTES, MemorySegment.NULL, 0, 0);
        }
    }

    void renew(long lease) {
        SendBuffer out = acquire(Asks.RENEW_BYTES);
        if (out != null) {
            Asks.putRenew(out, lease);
            send(out, Asks.RENEW_BYTES, MemorySegment.NULL, 0, 0);
        }
    }

    void reply(Asks.Verdict verdict, long timeToLiveNs) {
        SendBuffer out = acquire(Asks.REPLY_HEADER);
        if (out != null) {
            Asks.putReply(out, verdict, timeToLiveNs);
            send(out, Asks.REPLY_HEADER, MemorySegment.NULL, 0, 0);
        }
    }

    void replyWith(MemorySegment data, long offset, int length) {
        SendBuffer out = acquire(Asks.REPLY_HEADER + length);
        if (out != null) {
            Asks.putReply(out, Asks.Verdict.DONE, 0);
            send(out, Asks.REPLY_HEADER, data, offset, length);
        }
    }

    private @Nullable SendBuffer acquire(int size) {
        try {
            return stream.acquire(size);
        } catch (HawserException e) {
            onRefused(e);
            return null;
        } catch (InterruptedException e) {
            throw new AssertionError("a loop never waits", e);
        }
    }

    private void send(SendBuffer out, int header, MemorySegment data, long offset, int length) {
        try (out) {
            out.put(header, data, offset, length);
            out.send(header + length);
        } catch (HawserException e) {
            onRefused(e);
        }
    }

    private void onRefused(HawserException reason) {
        broken = true;
        if (reason instanceof HawserException.Limit) {
            context.abort().accept(reason);
        }
    }
}
