package dev.hawser.spi.eventloop;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Transport;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** An open connection as bytes. Its host owns it. On that host's thread, unless a method says more. */
public interface Pipe {
    /**
     * What a pipe tells its user. These are called from within the engine, so they must only take note: the user's own work
     * belongs between turns.
     */
    interface Events {
        /** The first of these, unless {@link #onFailed} is the only one. */
        void onOpened(Pipe pipe);

        void onFailed(HawserException error);

        /** The bytes are valid during the call. */
        void onBytes(MemorySegment from, long at, int length);

        /** Returns how many bytes to read from a socket at once, at least one. */
        int readSize();

        /** Returns native memory of this size to read into, or null. {@link #onBytes} may then point into it. */
        @Nullable
        MemorySegment allocate(int bytes);

        /** The pipe is done with what was lent. It borrows no more until then. */
        void free();

        /** The peer has stopped sending, or is gone. Told even to a paused user, whose last bytes wait until it resumes. */
        void onHangUp();

        /** No more bytes will come. {@code error} is null at a clean end. */
        void onInputEnded(@Nullable HawserException error);

        /** A write that was refused is worth another try, if only to see it fail. */
        void onWritable();
    }

    /** A pipe that is being opened. */
    interface Attempt {
        /** Gives up, unless it has ended. Its events may still hear of the outcome. */
        void abandon();
    }

    /** Any thread may call this and the next three. */
    InetSocketAddress localAddress();

    InetSocketAddress remoteAddress();

    Transport transport();

    long count(Counter counter);

    /** Takes the first of the parts' {@code bytes}, without moving their positions, and returns how many; perhaps none. */
    int write(ByteBuffer[] parts, int count, long bytes) throws HawserException;

    /** Lets the peer send as many more bytes as the user has now dealt with. */
    void consumed(int bytes);

    /** While it is paused the user is given no bytes: they wait in the engine, or in the socket. A pipe begins paused. */
    void setPaused(boolean paused);

    void shutdownOutput() throws HawserException;

    /** Delivers what was written, in the background, and releases everything, including bytes that were never consumed. */
    void close();

    /** Ends it now. The peer sees an error. */
    void abort();

    /** Returns whether a close has to be waited for, because it is this process and not the system that delivers the rest. */
    boolean needsLinger();

    /** Runs an action, from within the engine, once everything has been released. */
    void whenClosed(Runnable action);

    /** Returns, once it has closed, the failure that kept written bytes from the peer, if one did. */
    @Nullable
    HawserException loss();
}
