package dev.hawser;

import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** Views arrays and buffers as segments, without copying. */
final class Segments {
    private Segments() {}

    static MemorySegment[] of(byte[][] parts) {
        MemorySegment[] segments = new MemorySegment[parts.length];
        Arrays.setAll(segments, i -> MemorySegment.ofArray(parts[i]));
        return segments;
    }

    static MemorySegment[] of(ByteBuffer[] parts) {
        MemorySegment[] segments = new MemorySegment[parts.length];
        Arrays.setAll(segments, i -> MemorySegment.ofBuffer(parts[i]));
        return segments;
    }

    static void consume(ByteBuffer[] parts) {
        for (ByteBuffer part : parts) {
            part.position(part.limit());
        }
    }
}
