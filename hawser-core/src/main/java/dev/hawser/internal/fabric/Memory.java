package dev.hawser.internal.fabric;

import java.lang.foreign.MemorySegment;

/** A block of memory. After {@link #close}, its segment throws on access; close fails with EBUSY during native I/O. */
public interface Memory extends Handle {
    MemorySegment segment();

    /**
     * Returns whether the engine may access this memory by its raw address, with no checks. Only then may the engine
     * call the JDK's restricted methods.
     */
    default boolean allowsUnchecked() {
        return false;
    }
}
