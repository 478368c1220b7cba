package dev.hawser.internal.path;

import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Reads a frame that lies in two ranges as if it were one. */
final class Gather {
    private Gather() {}

    /** Copies {@code length} bytes of the frame, from its byte {@code from} on. */
    static void copy(
            MemorySegment head,
            int headOffset,
            int headLength,
            @Nullable MemorySegment body,
            int bodyOffset,
            int from,
            MemorySegment to,
            int toOffset,
            int length) {
        int fromHead = Math.clamp(headLength - from, 0, length);
        if (fromHead > 0) {
            MemorySegment.copy(head, headOffset + from, to, toOffset, fromHead);
        }
        if (fromHead < length) {
            MemorySegment.copy(
                    Objects.requireNonNull(body),
                    bodyOffset + from + fromHead - headLength,
                    to,
                    toOffset + fromHead,
                    length - fromHead);
        }
    }
}
