package dev.hawser.internal.path;

import java.lang.foreign.MemorySegment;

/** The memory in which a message is being put together. A socket can read into it. */
public interface MessageBuffer {
    MemorySegment memory();

    /** Converts a position in the log to an offset in {@link #memory}. */
    long offsetOf(long position);

    /** Returns how many of the message's bytes from that position on have room in it. */
    int roomFrom(long position);
}
