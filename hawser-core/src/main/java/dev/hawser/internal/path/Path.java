package dev.hawser.internal.path;

import dev.hawser.Transport;
import dev.hawser.internal.fabric.Copies;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.owner.Evictable;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One way to the peer: a TCP socket, a queue pair, or shared memory. It takes frames one at a time. After refusing a frame, it calls
 * {@link Events#onFlushNeeded} when it is worth trying again.
 */
public abstract class Path extends Owner implements Evictable {
    /** What a path tells its connection. */
    public interface Events {
        /** A whole frame arrived, of the length that its {@code lead} gives. Its bytes are valid during the call. */
        void onFrame(MemorySegment memory, long at, long lead) throws Violation;

        /** The path has become ready, or has something of its own to send: flush it in this turn. */
        void onFlushNeeded();

        void onViolation(Violation violation);

        /** This end's own code threw, which is not the peer's fault. */
        void onCrash(Throwable error);

        /** The path is dead. Called once, at the end of a turn, and so never in the middle of a send. */
        void onDown(String cause);
    }

    final Events events;
    private final Transport.Kind transport;
    private final Signal death = signal(this::announceDeath);
    private @Nullable String cause;

    Path(Loop loop, String kind, Transport.Kind transport, Events events) {
        super(loop, kind);
        this.transport = transport;
        this.events = events;
    }

    public final Transport.Kind transport() {
        return transport;
    }

    /** Returns the most bytes of a log that one frame can carry. */
    public int maxData() {
        return Frames.MAX_DATA;
    }

    /** Returns where to cut a range that is longer than {@link #maxData}: at a multiple of 8. */
    public int pieceLength() {
        return maxData();
    }

    /**
     * Returns how many of the {@code wanted} bytes of a log, which lie in {@code chunk}, the path can take in one frame
     * now: all, none, or a multiple of 8. Unless the result is 0, {@link #sendData} must follow.
     */
    public abstract int room(Chunk chunk, int wanted);

    /**
     * Sends {@code length} bytes of a log, and keeps a reference to the chunk for as long as it needs them.
     *
     * @param lead the frame's first word, without its length
     * @param ack sent only if {@code lead} has a flag for it
     * @param header a record's header that makes up the first 8 of the bytes and is not in the chunk, or 0
     */
    public abstract void sendData(long lead, long position, long ack, long header, Chunk chunk, int offset, int length);

    /** Returns whether the path has {@link #sendSpan}. */
    public boolean sendsSpans() {
        return false;
    }

    /**
     * Like {@link #sendData}, for up to {@link Frames#MAX_SPAN} bytes.
     *
     * @param file where the chunk's last bytes lie, if they are not in it
     * @param more how many bytes are ready to follow
     */
    public void sendSpan(
            long lead,
            long position,
            long ack,
            long header,
            Chunk chunk,
            @Nullable FileBytes file,
            int offset,
            int length,
            int more) {
        throw new UnsupportedOperationException("a " + kind() + " sends no spans");
    }

    /** Sends {@code lead} and as many of the four words as its length covers. Returns false if there is no room now. */
    public abstract boolean sendWords(long lead, long first, long second, long third, long fourth);

    /** Sends a copy of a control frame, and returns false if it has no room now. */
    public abstract boolean sendControl(MemorySegment frame);

    /** Frees buffers that an idle path does not need. Returns true if a frame from the peer would let it free more. */
    public boolean shrink() {
        return false;
    }

    /** Reports a protocol violation to the connection, as if it had been found in one of this path's frames. */
    public final void reportViolation(Violation violation) {
        events.onViolation(violation);
    }

    /** Describes the path, for logs and error messages. */
    public final String describe() {
        return detail();
    }

    @Override
    public final void evict(String why) {
        fail("its " + kind() + " " + why);
    }

    /** Takes a frame as it came from a socket. */
    void deliver(MemorySegment memory, long at, long lead) throws Violation {
        events.onFrame(memory, at, lead);
    }

    final boolean alive() {
        return cause == null && isOpen();
    }

    final boolean hasFailed() {
        return cause != null;
    }

    final void fail(@Nullable String why) {
        if (alive()) {
            cause = String.valueOf(why);
            death.raiseOnLoop();
        }
    }

    /** Marks the path as dead now, and tells the connection after {@code delayNs}, unless it is closed by then. */
    final void failLater(String why, long delayNs) {
        if (alive()) {
            cause = why;
            timer(this::announceDeath).after(delayNs);
        }
    }

    /** Returns why the path has died, even if the connection has not been told yet. */
    public final Optional<String> failure() {
        return Optional.ofNullable(cause);
    }

    /**
     * Writes the words of a DATA frame that lie between its first word and the chunk's bytes. Returns the length of
     * this envelope, including the first word.
     */
    static int writeEnvelope(MemorySegment to, long at, long lead, long position, long ack, long header) {
        int words = 1;
        Frames.setWord(to, at, words++, position);
        if (Frames.hasAck(lead)) {
            Frames.setWord(to, at, words++, ack);
        }
        if (header != 0) {
            Frames.setWord(to, at, words++, header);
        }
        return words * Long.BYTES;
    }

    static void writeWords(MemorySegment to, long at, long first, long second, long third, long fourth) {
        Frames.setWord(to, at, 1, first);
        Frames.setWord(to, at, 2, second);
        Frames.setWord(to, at, 3, third);
        Frames.setWord(to, at, 4, fourth);
    }

    /** Copies from a chunk. A region may be a mapped file that has lost its pages, so any fault is raised here. */
    static void copyOut(Chunk from, int offset, MemorySegment to, long at, int length) {
        MemorySegment.copy(from.memory(), offset, to, at, length);
        if (from.isInRegion()) {
            Copies.raiseFault();
        }
    }

    @Override
    protected final void crashed(Throwable error) {
        events.onCrash(error);
    }

    void announceDeath() {
        events.onDown(String.valueOf(cause));
    }
}
