package dev.hawser.bench.agent;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** A sender's own buffer, which holds {@link Checker#PATTERN} between the stamps of the next message. */
final class Payload {
    private final MemorySegment memory = Arena.global().allocate(Library.MAX_SIZE, 4096);
    private MemorySegment message = MemorySegment.NULL;

    MemorySegment stamped(long stamp, int size) {
        if (message.byteSize() != size) {
            message = memory.asSlice(0, size).copyFrom(Checker.PATTERN.asSlice(0, size));
        }
        message.set(ValueLayout.JAVA_LONG, 0, stamp);
        message.set(ValueLayout.JAVA_LONG, size - Long.BYTES, stamp);
        return message;
    }
}
