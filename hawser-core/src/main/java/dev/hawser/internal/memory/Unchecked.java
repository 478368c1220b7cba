package dev.hawser.internal.memory;

import dev.hawser.internal.wire.Bytes;
import java.lang.foreign.MemorySegment;

/**
 * Reads and writes at native addresses with no check, which takes 2 instructions where a segment takes 17. Only for a
 * {@link Chunk} that cannot be freed meanwhile, within bounds that the caller has checked.
 */
public final class Unchecked {
    @SuppressWarnings("restricted")
    private static final MemorySegment ALL = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

    /** No address of a process has higher bits. Saying so lets the compiler drop the check against {@link #ALL}'s size. */
    private static final long ADDRESS_BITS = (1L << 60) - 1;

    private Unchecked() {}

    public static long get(long address) {
        return ALL.get(Bytes.LONG, address & ADDRESS_BITS);
    }

    public static void set(long address, long value) {
        ALL.set(Bytes.LONG, address & ADDRESS_BITS, value);
    }

    /** Checks the source as usual. */
    static void copy(MemorySegment from, long offset, long to, int length) {
        MemorySegment.copy(from, offset, ALL, to & ADDRESS_BITS, length);
    }

    /** Copies {@link Chunk#SHORT_COPY} bytes at most, and up to 39 more than {@code length}. A loop would take twice as long. */
    static void copyShort(long from, long to, int length) {
        long source = from & ADDRESS_BITS;
        long target = to & ADDRESS_BITS;
        copyFour(source, target);
        ALL.set(Bytes.LONG, target + 32, ALL.get(Bytes.LONG, source + 32));
        if (length > 40) {
            copyFour(source + 40, target + 40);
        }
        if (length > 72) {
            copyFour(source + 72, target + 72);
        }
    }

    private static void copyFour(long source, long target) {
        for (int at = 0; at < 32; at += Long.BYTES) {
            ALL.set(Bytes.LONG, target + at, ALL.get(Bytes.LONG, source + at));
        }
    }
}
