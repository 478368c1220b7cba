package dev.hawser.internal.remote;

import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.SendBuffer;
import dev.hawser.Stream;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.stream.StreamContext;
import dev.hawser.internal.wire.Service;
import dev.hawser.internal.wire.ServiceCodec;
import dev.hawser.internal.wire.ServiceRequests;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * The stream that carries {@link Service} messages. Like any stream it delivers once and in order across a failover, so
 * the exchanges on it need no sequence numbers. Messages are sent on the loop.
 *
 * <p>When no send buffer is available, an outgoing request fails without harming the connection, and the peer's
 * read is answered with {@code NO_MEMORY}. The other messages are short and cannot be dropped, so they wait in
 * order for a buffer.
 */
final class ServiceStream {
    /** Receives a message, which is valid only during the call. */
    interface Listener {
        void onMessage(Message message) throws Violation;
    }

    /**
     * More messages than a peer that follows the protocol can cause to be postponed. A peer that exceeds this loses
     * its connection.
     */
    private static final int MAX_POSTPONED = 4096;

    private static final long RETRY_NS = 10_000_000;

    /** Sends one short message. */
    private interface Attempt {
        void run() throws HawserException.Limit;
    }

    private final Queue<Attempt> postponed = new ArrayDeque<>();
    private final Timer retry;
    private final Stream stream;
    private final ConnectionServices connection;
    private final StreamContext context;
    private HawserException.@Nullable Limit shortage;
    private boolean broken;

    ServiceStream(Owner owner, Stream stream, ConnectionServices connection, StreamContext context) {
        this.retry = owner.timer(this::sendPostponed);
        this.stream = stream;
        this.connection = connection;
        this.context = context;
    }

    void listen(Listener listener) {
        stream.onMessage(message -> {
            try {
                if (!broken) {
                    listener.onMessage(message);
                }
            } catch (Violation e) {
                broken = true;
                connection.onViolation(e);
            }
        });
    }

    /** Sends a message, or postpones it until a buffer is available. It is dropped only if the connection is ending. */
    void send(int rail, Service message) {
        byte[] bytes = ServiceCodec.encode(rail, message);
        Attempt attempt = () -> send(acquire(bytes.length), 0, MemorySegment.ofArray(bytes), 0, bytes.length);
        try {
            checkNothingPostponed();
            attempt.run();
        } catch (HawserException.Limit e) {
            postpone(attempt, e);
        }
    }

    /**
     * Sends a read request, or a write request with its data. If this throws, nothing was sent.
     *
     * @throws InternalError if a write's source could not be read
     */
    void ask(TransferPiece piece) throws HawserException.Limit {
        checkNothingPostponed();
        int length = (int) piece.length;
        SendBuffer out = acquire(piece.write ? ServiceRequests.WRITE_HEADER + length : ServiceRequests.READ_BYTES);
        if (out != null && piece.write) {
            ServiceRequests.putWrite(out, piece.key, piece.remoteOffset);
            send(out, ServiceRequests.WRITE_HEADER, piece.local().segment(), piece.localOffset, length);
        } else if (out != null) {
            ServiceRequests.putRead(out, piece.key, piece.remoteOffset, length);
            send(out, ServiceRequests.READ_BYTES, MemorySegment.NULL, 0, 0);
        }
    }

    void renew(long lease) throws HawserException.Limit {
        checkNothingPostponed();
        SendBuffer out = acquire(ServiceRequests.RENEW_BYTES);
        if (out != null) {
            ServiceRequests.putRenew(out, lease);
            send(out, ServiceRequests.RENEW_BYTES, MemorySegment.NULL, 0, 0);
        }
    }

    void reply(ServiceRequests.Verdict verdict, long timeToLiveNs) {
        try {
            checkNothingPostponed();
            sendReply(verdict, timeToLiveNs, MemorySegment.NULL, 0, 0);
        } catch (HawserException.Limit e) {
            postpone(() -> sendReply(verdict, timeToLiveNs, MemorySegment.NULL, 0, 0), e);
        }
    }

    /** Answers a read with its data, or with {@code NO_MEMORY} or {@code FAULT} if the data could not be copied. */
    void replyWith(MemorySegment data, long offset, int length) {
        try {
            checkNothingPostponed();
            sendReply(ServiceRequests.Verdict.DONE, 0, data, offset, length);
        } catch (HawserException.Limit _) {
            reply(ServiceRequests.Verdict.NO_MEMORY, 0);
        } catch (InternalError _) {
            reply(ServiceRequests.Verdict.FAULT, 0);
        }
    }

    private void sendReply(
            ServiceRequests.Verdict verdict, long timeToLiveNs, MemorySegment data, long offset, int length)
            throws HawserException.Limit {
        SendBuffer out = acquire(ServiceRequests.REPLY_HEADER + length);
        if (out != null) {
            ServiceRequests.putReply(out, verdict, timeToLiveNs);
            send(out, ServiceRequests.REPLY_HEADER, data, offset, length);
        }
    }

    private void checkNothingPostponed() throws HawserException.Limit {
        if (shortage != null) {
            throw shortage;
        }
    }

    private void postpone(Attempt attempt, HawserException.Limit why) {
        if (postponed.size() == MAX_POSTPONED) {
            broken = true;
            context.abort().accept(why);
            return;
        }
        postponed.add(attempt);
        if (shortage == null) {
            shortage = why;
            retry.after(RETRY_NS);
        }
    }

    private void sendPostponed() {
        try {
            while (!postponed.isEmpty()) {
                postponed.element().run();
                postponed.remove();
            }
            shortage = null;
        } catch (HawserException.Limit _) {
            retry.after(RETRY_NS);
        }
    }

    /** Returns null if the connection is ending. */
    private @Nullable SendBuffer acquire(int size) throws HawserException.Limit {
        try {
            return stream.acquire(size);
        } catch (HawserException.Limit e) {
            throw e;
        } catch (HawserException _) {
            broken = true;
            return null;
        } catch (InterruptedException e) {
            throw new AssertionError("a loop never waits", e);
        }
    }

    /**
     * Copies the data in after the header, and sends. If the data is in a mapped file that was truncated, {@code put}
     * throws {@link InternalError} before anything is sent.
     */
    private void send(@Nullable SendBuffer out, int header, MemorySegment data, long offset, int length)
            throws HawserException.Limit {
        if (out == null) {
            return;
        }
        try (out) {
            out.put(header, data, offset, length);
            out.send(header + length);
        } catch (HawserException.Limit e) {
            throw e;
        } catch (HawserException _) {
            broken = true;
        }
    }
}
