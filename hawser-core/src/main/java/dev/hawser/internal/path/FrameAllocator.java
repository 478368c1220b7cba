package dev.hawser.internal.path;

import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Supplies the memory into which a socket's large frames are read, one at a time, so that the supplier can keep the
 * payload without a copy.
 */
public interface FrameAllocator {
    /** Returns native memory of this size, or null to have the frame read into the loop's shared buffer. */
    @Nullable
    MemorySegment allocate(int bytes);

    /** Ends the use of the memory from {@link #allocate}: its frame has been delivered, or never will be. */
    void free();
}
