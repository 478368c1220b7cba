package dev.hawser.internal.path;

import dev.hawser.Transport;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.wire.Violation;

/** A path that the loop polls, and that a log can write to without the connection's flush: a queue pair or a ring. */
public abstract class PolledPath extends Path {
    /** What a polled path tells its connection. */
    public interface Events extends Path.Events {
        /** Returns whether the bytes of a log that {@code lead} names may go to that log. */
        boolean admitsData(long lead) throws Violation;
    }

    PolledPath(Loop loop, String kind, Transport.Kind transport, Events events) {
        super(loop, kind, transport, events);
    }

    /** Returns whether {@link #postShort} may be called now for {@code length} bytes. */
    public abstract boolean takesShort(int length);

    /** A quicker {@link #sendData} for a few whole records in a pooled buffer. Only a ring needs a {@link #flush} afterwards. */
    public abstract void postShort(long lead, long position, long ack, Chunk chunk, int offset, int length);

    /** Makes sure that the peer learns of the frames that have been sent. */
    public abstract void flush();

    /** Sets whether DATA frames of stream 0 may go straight to their log, without the connection's checks. */
    public abstract void setReceiveShortcut(boolean open);
}
