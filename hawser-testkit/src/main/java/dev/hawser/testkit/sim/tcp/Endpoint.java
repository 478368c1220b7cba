package dev.hawser.testkit.sim.tcp;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.testkit.sim.os.Machine;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The kernel's end of a connection, which exists before it is accepted and lingers after it is closed. */
final class Endpoint {
    final Machine machine;
    final InetSocketAddress local;
    final InetSocketAddress remote;
    final int bufferBytes;

    private final ArrayDeque<byte[]> received = new ArrayDeque<>();
    private Runnable onChange = () -> {};
    private @Nullable Wire out;
    private int readOffset;
    private int unread;
    private int errno;
    private boolean ended;
    private boolean finished;
    private boolean closed;

    Endpoint(Machine machine, InetSocketAddress local, InetSocketAddress remote, int bufferBytes) {
        this.machine = machine;
        this.local = local;
        this.remote = remote;
        this.bufferBytes = bufferBytes;
    }

    void onChange(Runnable listener) {
        onChange = listener;
    }

    void changed() {
        onChange.run();
    }

    void connected(Wire wire) {
        out = wire;
        changed();
    }

    void arrived(byte[] bytes) {
        if (closed) {
            reset();
        } else if (errno == 0) {
            received.add(bytes);
            unread += bytes.length;
            changed();
        }
    }

    void ended() {
        ended = true;
        changed();
    }

    void fail(int error) {
        if (errno == 0) {
            errno = ended ? Errno.EPIPE : error;
            changed();
        }
    }

    boolean isConnected() {
        return out != null;
    }

    boolean isClosed() {
        return closed;
    }

    boolean hasEnded() {
        return ended;
    }

    int errno() {
        return errno;
    }

    int unread() {
        return unread;
    }

    int room() {
        return out == null ? 0 : out.room();
    }

    void send(byte[] bytes) {
        Objects.requireNonNull(out).send(bytes);
    }

    void take(MemorySegment into, long offset, int length) {
        for (int done = 0; done < length; ) {
            byte[] head = received.element();
            int count = Math.min(length - done, head.length - readOffset);
            MemorySegment.copy(head, readOffset, into, ValueLayout.JAVA_BYTE, offset + done, count);
            done += count;
            readOffset += count;
            if (readOffset == head.length) {
                received.remove();
                readOffset = 0;
            }
        }
        unread -= length;
        Objects.requireNonNull(out).openWindow();
    }

    /** Closes as Linux does: with a reset if anything is unread. */
    void close() {
        if (unread > 0) {
            reset();
        } else {
            finish();
        }
        closed = true;
    }

    void finish() {
        if (out != null && errno == 0 && !finished) {
            finished = true;
            out.finish();
        }
    }

    void reset() {
        closed = true;
        if (out != null && errno == 0) {
            errno = Errno.ECONNABORTED;
            out.reset();
        }
    }

    /** Resets both ends of a living connection, as a firewall that has forgotten it does. */
    void sever() {
        if (out != null && errno == 0) {
            fail(Errno.ECONNRESET);
            out.reset();
        }
    }
}
