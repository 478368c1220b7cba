package dev.hawser.internal.stream;

import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.internal.loop.WaitQueue;
import dev.hawser.internal.wire.Records;
import java.io.Closeable;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.AsynchronousCloseException;
import java.nio.channels.ByteChannel;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.ClosedChannelException;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** A stream as a blocking channel of bytes. At any time, one thread may be reading and one writing. */
final class StreamChannel implements ByteChannel {
    private static final int WRITE_BYTES = 64 * 1024;

    private final StreamState stream;
    private final Closeable connection;
    private final ReentrantLock reading = new ReentrantLock();
    private final ReentrantLock writing = new ReentrantLock();
    private @Nullable Message current;
    private int position;
    private volatile boolean closed;

    StreamChannel(StreamState stream, Closeable connection) {
        this.stream = stream;
        this.connection = connection;
        stream.inbox.onShut(this::dropCurrentIfClosed);
    }

    @Override
    public int read(ByteBuffer into) throws IOException {
        if (into.isReadOnly()) {
            throw new IllegalArgumentException("the buffer is read-only");
        }
        return locked(reading, "read", () -> {
            while (into.hasRemaining()) {
                if (current == null) {
                    current = stream.inbox.receive(WaitQueue.FOREVER);
                    position = 0;
                }
                if (current == null) {
                    return -1;
                }
                int count = copyOut(current, into);
                if (count > 0) {
                    return count;
                }
            }
            return 0;
        });
    }

    @Override
    public int write(ByteBuffer from) throws IOException {
        return locked(writing, "write", () -> {
            int total = from.remaining();
            while (from.hasRemaining()) {
                int count = Math.min(from.remaining(), Math.min(WRITE_BYTES, stream.context.peerMaxMessage()));
                stream.send(stream.messages, MemorySegment.ofBuffer(from), 0, count, Records.PLAIN);
                from.position(from.position() + count);
            }
            return total;
        });
    }

    @Override
    public boolean isOpen() {
        return !closed && !stream.inbox.isShut();
    }

    @Override
    public void close() throws IOException {
        closed = true;
        connection.close();
    }

    private interface Transfer {
        int run() throws HawserException, InterruptedException;
    }

    private int locked(ReentrantLock lock, String operation, Transfer transfer) throws IOException {
        WaitQueue.refuseOnLoop(operation);
        if (!isOpen()) {
            throw new ClosedChannelException();
        }
        try {
            lock.lockInterruptibly();
            try {
                return transfer.run();
            } finally {
                lock.unlock();
                dropCurrentIfClosed();
            }
        } catch (InterruptedException e) {
            closed = true;
            HawserException reason = new HawserException.Closed(
                    "a " + operation + " on the channel to " + stream.context.peer() + " was interrupted", e);
            stream.context.loop().execute(() -> stream.context.abort().accept(reason));
            Thread.currentThread().interrupt();
            throw (IOException) new ClosedByInterruptException().initCause(e);
        } catch (HawserException.Closed e) {
            throw isOpen() ? e : (IOException) new AsynchronousCloseException().initCause(e);
        }
    }

    /**
     * Closes the partly read message once the channel is closed. If a reader holds the lock, that reader calls this
     * method again after unlocking.
     */
    private void dropCurrentIfClosed() {
        if (!isOpen() && reading.tryLock()) {
            try {
                if (current != null) {
                    current.close();
                    current = null;
                }
            } finally {
                reading.unlock();
            }
        }
    }

    private int copyOut(Message message, ByteBuffer into) {
        int count = Math.min(into.remaining(), message.size() - position);
        message.copyTo(position, MemorySegment.ofBuffer(into), 0, count);
        into.position(into.position() + count);
        position += count;
        if (position == message.size()) {
            message.close();
            current = null;
        }
        return count;
    }
}
