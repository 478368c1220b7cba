package dev.hawser.internal.stream;

import dev.hawser.internal.memory.Unchecked;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** Takes the messages of a {@link ReceiveLog}. */
interface MessageSink {
    /**
     * Takes as many records from {@code at} on as it can pass straight to a handler, and returns where they end. {@code base} is the frame's address for {@link Unchecked}.
     */
    default int deliverRun(MemorySegment frame, long base, int at, int end) {
        return at;
    }

    /** Called before the other messages of one frame. {@code base} is the frame's address for {@link Unchecked}, or 0. */
    void beginFrame(MemorySegment frame, long base);

    /** Takes and counts one record. {@code whole}, unless null, holds exactly its payload, and the sink may keep it. */
    void deliver(MemorySegment memory, long at, int size, int tag, byte @Nullable [] whole) throws Violation;

    void endFrame();

    /** Returns whether the sink would take the next message at once. Only then may that message use a reserve. */
    boolean isWaiting();

    /** Returns whether this message will be seen in place, and so needs no array of its own. */
    boolean takesInPlace(int tag);

    /** Returns the handler's own memory for a message that it will see in place, if it has some. */
    default @Nullable MemorySegment bufferFor(int size, int tag) {
        return null;
    }

    /** Returns the caller's region for a message, if it has one. {@code isNext} says that all before it have been delivered. */
    @Nullable
    Destination destinationFor(int tag, boolean isNext);

    /** Returns whether a large message without a region should wait for one. */
    default boolean expectsDestination() {
        return false;
    }

    /** See {@link ReceiveWindow#isOverfull}. */
    default void onOverfullChanged() {}
}
