package dev.hawser.internal.path;

import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.owner.Evictable;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One way to the peer. Frames are handed over one at a time while it is {@link #ready}, and go out by {@link #flush}. */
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

        /** The path is dead. Told once, at the end of a turn, so never in the middle of a send. */
        void onDown(String cause);
    }

    final Events events;
    final FrameReader reader;
    private final Signal death = signal(this::announceDeath);
    private @Nullable String cause;

    Path(Loop loop, String kind, Pool pool, Events events) {
        super(loop, kind);
        this.events = events;
        this.reader = new FrameReader(pool, this);
    }

    public abstract boolean isRdma();

    /** Returns whether the path can take a frame now. */
    public abstract boolean ready();

    /**
     * Sends a frame that lies in one or two pooled buffers. The path keeps references for as long as it needs the bytes,
     * and may write its credits into the header.
     */
    public abstract void send(
            Chunk head, int headOffset, int headLength, @Nullable Chunk body, int bodyOffset, int bodyLength);

    /** Sends a copy of the first {@code length} bytes of {@code frame}, at most {@link Pool#SMALL}. */
    public abstract void sendCopy(MemorySegment frame, int length);

    public abstract void flush();

    /** Gives back what an idle path does not need. Returns true if a frame from the peer would let it give back more. */
    public boolean shrink() {
        return false;
    }

    /** Describes the path for people. */
    public final String describe() {
        return detail();
    }

    @Override
    public final void evict(String why) {
        fail("its " + kind() + " " + why);
    }

    final boolean alive() {
        return cause == null && isOpen();
    }

    final void fail(@Nullable String why) {
        if (alive()) {
            cause = String.valueOf(why);
            death.raiseOnLoop();
        }
    }

    /** Dies at once, but says so only after {@code delayNs}, unless it has been closed by then. */
    final void failLater(String why, long delayNs) {
        if (alive()) {
            cause = why;
            timer(this::announceDeath).after(delayNs);
        }
    }

    /** Returns why the path has died, even if it has yet to say so. */
    public final Optional<String> failure() {
        return Optional.ofNullable(cause);
    }

    /** Handles a frame that the reader has put together. */
    void deliver(MemorySegment memory, long at, long lead) throws Violation {
        events.onFrame(memory, at, lead);
    }

    @Override
    protected void release() {
        reader.clear();
    }

    @Override
    protected final void crashed(Throwable error) {
        events.onCrash(error);
    }

    void announceDeath() {
        events.onDown(String.valueOf(cause));
    }
}
