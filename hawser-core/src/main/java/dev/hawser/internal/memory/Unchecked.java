package dev.hawser.internal.memory;

import dev.hawser.internal.wire.Bytes;
import java.lang.foreign.MemorySegment;

/**
 * Reads and writes at native addresses with no check, which takes 2 instructions where a segment takes 17. Only for a
 * {@link Chunk} whose reference the caller holds, at offsets that no peer can choose.
 */
final class Unchecked {
    @SuppressWarnings("restricted")
    private static final MemorySegment ALL = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

    /** No address of a process has higher bits. Saying so lets the compiler drop the check against {@link #ALL}'s size. */
    private static final long ADDRESS_BITS = (1L << 60) - 1;

    private Unchecked() {}

    static long get(long address) {
        return ALL.get(Bytes.LONG, address & ADDRESS_BITS);
    }

    static void set(long address, long value) {
        ALL.set(Bytes.LONG, address & ADDRESS_BITS, value);
    }

    /** Copies {@code length} bytes, rounded up to whole words. */
    static void copyWords(long from, long to, int length) {
        MemorySegment.copy(ALL, from & ADDRESS_BITS, ALL, to & ADDRESS_BITS, (length + 7) & 0xfff8);
    }
}
