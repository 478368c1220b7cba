package dev.hawser.spi.eventloop;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Transport;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.security.cert.X509Certificate;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An open connection as a byte stream, owned by an {@link EmbeddedNode}. Call its methods on that node's thread, unless
 * a method says otherwise.
 */
public interface Pipe {
    /**
     * What a pipe tells its user. These are called from within the engine, so they must only record the event, and
     * leave the user's own work until after the turn.
     */
    interface Events {
        /** The first event. If the pipe fails to open, {@link #onFailed} is the only event instead. */
        void onOpened(Pipe pipe);

        void onFailed(HawserException error);

        /** The bytes are valid during the call. */
        void onBytes(MemorySegment from, long at, int length);

        /** Returns how many bytes to read from a socket at once, at least one. */
        int readSize();

        /** Returns native memory of this size to read into, or null. {@link #onBytes} may then point into it. */
        @Nullable
        MemorySegment allocate(int bytes);

        /** The pipe is done with the memory from {@link #allocate}. It holds at most one allocation at a time. */
        void free();

        /**
         * The peer has stopped sending, or is gone. Called even while the pipe is paused; the remaining bytes are
         * delivered when it resumes.
         */
        void onHangUp();

        /** No more bytes will come. {@code error} is null at a clean end. */
        void onInputEnded(@Nullable HawserException error);

        /** A write that was refused should be tried again. The retry may fail, if the pipe has closed. */
        void onWritable();
    }

    /** A pipe that is being opened. */
    interface Attempt {
        /** Gives up the attempt, unless it has ended. The outcome may still be reported to its {@link Events}. */
        void abandon();
    }

    /** Any thread may call this, {@link #remoteAddress}, {@link #transport} and {@link #count}. */
    InetSocketAddress localAddress();

    InetSocketAddress remoteAddress();

    Transport transport();

    long count(Counter counter);

    /** See {@link dev.hawser.Connection#peerCertificates}. */
    default List<X509Certificate> peerCertificates() {
        return List.of();
    }

    /**
     * Writes from the first {@code count} parts, which hold {@code bytes} in all, without moving their positions.
     * Returns the number of bytes taken, which may be 0.
     */
    int write(ByteBuffer[] parts, int count, long bytes) throws HawserException;

    /** Reports that the user has processed this many bytes, which lets the peer send as many more. */
    void consumed(int bytes);

    /** While paused, the pipe delivers no bytes: they wait in the engine or in the socket. A pipe begins paused. */
    void setPaused(boolean paused);

    void shutdownOutput() throws HawserException;

    /** Delivers what was written, in the background, and releases everything, including unconsumed input. */
    void close();

    /** Ends the connection now. The peer sees an error. */
    void abort();

    /** Returns whether the user must wait for the close, because this process, not the kernel, sends what is left. */
    boolean needsLinger();

    /** Runs an action, from within the engine, once everything has been released. */
    void whenClosed(Runnable action);

    /** Returns the failure that kept written bytes from the peer, or null. Call it after the pipe has closed. */
    @Nullable
    HawserException loss();
}
