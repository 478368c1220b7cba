package dev.hawser.internal.path;

import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Reads what lies in several ranges as if it were one. */
final class Gather {
    private Gather() {}

    /** Copies the parts, from their byte {@code from} on. */
    static void copy(List<MemorySegment> parts, int from, MemorySegment to) {
        long at = -from;
        for (MemorySegment part : parts) {
            long skipped = Math.clamp(-at, 0, part.byteSize());
            if (skipped < part.byteSize()) {
                MemorySegment.copy(part, skipped, to, at + skipped, part.byteSize() - skipped);
            }
            at += part.byteSize();
        }
    }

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
