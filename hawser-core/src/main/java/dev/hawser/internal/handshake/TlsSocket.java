package dev.hawser.internal.handshake;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.owner.HandleOwner;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.tls.Certificates;
import dev.hawser.internal.wire.ControlCodec;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.util.Objects;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/**
 * Carries a {@link Handshake}'s frames inside TLS. It reads one record at a time and never past it, so the socket can go on with sealed frames. Runs on the loop, but until TLS is established each record is worked on by one of the {@link Certificates}' threads, and the socket is not watched meanwhile.
 */
final class TlsSocket extends Owner {
    /** What it tells its handshake, on the loop. */
    interface Events {
        /** The socket may be read or written. */
        void onReady();

        void onEstablished() throws FabricException;

        /** The peer's first bytes are no TLS. */
        void onOtherProtocol(boolean isHawser);

        void onFailure(Throwable error);
    }

    interface Opener {
        TlsExchange open() throws IOException;
    }

    private interface Step {
        void run() throws IOException;
    }

    private static final int RECORD_HEADER = 5;
    private static final int MAX_RECORD = (1 << 14) + 256;

    /** What a stranger may send in all. Each record counts as at least a KiB. */
    private static final int MAX_BYTES = 128 * 1024;

    private static final int FIRST_RECORD_TYPE = 20;
    private static final int LAST_RECORD_TYPE = 23;

    private final HandleOwner<StreamSocket> socket;
    private final Certificates certificates;
    private final Pool pool;
    private final Events events;
    private @Nullable Chunk buffer;
    private @Nullable Opener opener;
    private volatile @Nullable TlsExchange exchange;

    /** The step that another thread has, or is about to get. */
    private @Nullable Runnable away;

    private ByteBuffer record = ByteBuffer.allocate(RECORD_HEADER);
    private ByteBuffer unsent = ByteBuffer.allocate(0);
    private ByteBuffer unread = ByteBuffer.allocate(0);
    private long awaySinceNs;
    private long awayNs;
    private int taken;
    private boolean established;
    private boolean writing;

    TlsSocket(HandleOwner<StreamSocket> socket, Certificates certificates, Pool pool, Events events) {
        super(socket.loop(), "tls");
        this.socket = socket;
        this.certificates = certificates;
        this.pool = pool;
        this.events = events;
    }

    /** A server opens its engine only for the first record, so that a silent stranger costs no certificate work. */
    void start(Opener engine, boolean client) throws FabricException {
        buffer = pool.take(Pool.SMALL);
        opener = engine;
        if (client) {
            offload(this::exchangeOrOpen);
        } else {
            watch();
        }
    }

    TlsExchange exchange() {
        return Objects.requireNonNull(exchange);
    }

    boolean isEstablished() {
        return established;
    }

    /** Returns how long this end's own certificate work has taken, with its waits for a thread. */
    long ownTimeNs() {
        return awayNs + (away == null ? 0 : loop().nowNs() - awaySinceNs);
    }

    /** Returns whether the peer has sent anything. */
    boolean hasHeard() {
        return taken > 0 || record.position() > 0;
    }

    /** Like {@link StreamSocket#read}. Until TLS is established, it only advances the handshake. */
    int read(MemorySegment into, long offset, int length) throws FabricException {
        while (isOpen() && away == null && !unread.hasRemaining()) {
            var _ = flush();
            int count = readRecord();
            if (count <= 0) {
                return count;
            }
        }
        int count = Math.min(length, unread.remaining());
        MemorySegment.copy(unread.array(), unread.position(), into, ValueLayout.JAVA_BYTE, offset, count);
        unread.position(unread.position() + count);
        return count;
    }

    /** Like {@link StreamSocket#write}, but it takes all the bytes or none. After none, it must be given the same again. */
    int write(MemorySegment from, long offset, int length) throws FabricException {
        if (!writing) {
            writing = true;
            byte[] plain = from.asSlice(offset, length).toArray(ValueLayout.JAVA_BYTE);
            finish(attempt(() -> exchange().send(plain)));
        }
        writing = !(isOpen() && flush());
        return writing ? 0 : length;
    }

    @Override
    protected void release() {
        if (away != null) {
            certificates.cancel(away);
        }
        if (buffer != null) {
            buffer.release();
            buffer = null;
        }
    }

    @Override
    protected void crashed(Throwable error) {
        events.onFailure(error);
    }

    private int readRecord() throws FabricException {
        MemorySegment memory = Objects.requireNonNull(buffer).memory();
        int count = socket.handle().read(memory, 0, Math.min(record.remaining(), Pool.SMALL));
        if (count <= 0) {
            return count;
        }
        record.put(memory.asSlice(0, count).toArray(ValueLayout.JAVA_BYTE));
        if (taken == 0 && (record.get(0) < FIRST_RECORD_TYPE || record.get(0) > LAST_RECORD_TYPE)) {
            events.onOtherProtocol(record.get(0) == ControlCodec.magic()[0]);
        } else if (!record.hasRemaining() && record.capacity() == RECORD_HEADER) {
            int length = record.getChar(RECORD_HEADER - Character.BYTES);
            taken += Math.max(length, 1024);
            if (length == 0 || length > MAX_RECORD || taken > MAX_BYTES) {
                events.onFailure(
                        new SSLException("a record of " + length + " bytes is outside the limits of a handshake"));
            } else {
                record = ByteBuffer.allocate(RECORD_HEADER + length).put(record.flip());
            }
        } else if (!record.hasRemaining()) {
            byte[] whole = record.array();
            record = ByteBuffer.allocate(RECORD_HEADER);
            if (established) {
                finish(attempt(() -> exchange().onRecord(whole)));
            } else {
                offload(() -> exchangeOrOpen().onRecord(whole));
            }
        }
        return count;
    }

    private TlsExchange exchangeOrOpen() throws IOException {
        if (exchange == null) {
            exchange = Objects.requireNonNull(opener).open();
        }
        return exchange();
    }

    private void offload(Step step) throws FabricException {
        socket.unwatch();
        away = () -> {
            Throwable error = attempt(step);
            loop().execute(() -> guarded(() -> resume(error)));
        };
        awaySinceNs = loop().nowNs();
        certificates.run(away, exchange == null && hasHeard());
    }

    private void resume(@Nullable Throwable error) {
        away = null;
        awayNs += loop().nowNs() - awaySinceNs;
        if (!isOpen()) {
            return;
        }
        try {
            watch();
            finish(error);
            if (isOpen() && exchange().isEstablished()) {
                established = true;
                events.onEstablished();
            }
            if (isOpen()) {
                events.onReady();
            }
        } catch (FabricException e) {
            events.onFailure(e);
        }
    }

    private void watch() throws FabricException {
        socket.watch(Poller.READABLE, _ -> guarded(events::onReady));
    }

    private static @Nullable Throwable attempt(Step step) {
        try {
            step.run();
            return null;
        } catch (Throwable e) {
            return e;
        }
    }

    /** Takes what a step has produced. If it has failed, that is an alert, which gets one try. */
    private void finish(@Nullable Throwable error) throws FabricException {
        TlsExchange made = exchange;
        if (made != null) {
            unsent = joined(unsent, made.takeToSend());
            unread = joined(unread, error == null ? made.takeReceived() : new byte[0]);
        }
        if (error != null) {
            var _ = flush();
            events.onFailure(error);
        }
    }

    private static ByteBuffer joined(ByteBuffer first, byte[] second) {
        return ByteBuffer.allocate(first.remaining() + second.length)
                .put(first)
                .put(second)
                .flip();
    }

    /** Returns whether everything has been written. */
    private boolean flush() throws FabricException {
        MemorySegment memory = Objects.requireNonNull(buffer).memory();
        for (int written = 1; written > 0 && unsent.hasRemaining(); ) {
            int length = Math.min(unsent.remaining(), Pool.SMALL);
            MemorySegment.copy(unsent.array(), unsent.position(), memory, ValueLayout.JAVA_BYTE, 0, length);
            try {
                written = socket.handle().write(memory, 0, length);
            } catch (FabricException e) {
                if (e.errno() != Errno.EPIPE && e.errno() != Errno.ECONNRESET) {
                    throw e;
                }
                // The peer has gone, and the next read may find its alert, which says why.
                written = unsent.remaining();
            }
            unsent.position(unsent.position() + written);
        }
        socket.interest(Poller.READABLE | (unsent.hasRemaining() ? Poller.WRITABLE : 0));
        return !unsent.hasRemaining();
    }
}
