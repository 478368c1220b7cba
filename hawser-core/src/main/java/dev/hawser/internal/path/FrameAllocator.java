package dev.hawser.internal.path;

import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** Lends a socket's reader the memory for one large frame at a time, and can then keep the payload where it lies. */
public interface FrameAllocator {
    /** Returns native memory of this size, or null to have the frame read as usual. */
    @Nullable
    MemorySegment allocate(int bytes);

    /** The frame in the lent memory has been delivered, or never will be. */
    void free();
}
