package dev.hawser.internal.fabric;

import java.lang.foreign.MemorySegment;

/** A file that a {@link StreamSocket} can send from. */
public interface OpenFile extends Handle {
    /** Reads exactly that many bytes, or fails with {@link #truncated}. */
    void read(MemorySegment into, long offset, int length, long position) throws FabricException;

    static FabricException truncated(String call, Object file) {
        return new FabricException(call, Errno.EIO, "the file " + file + " has become shorter");
    }
}
