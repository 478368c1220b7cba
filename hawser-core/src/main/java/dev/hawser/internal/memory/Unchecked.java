package dev.hawser.internal.memory;

import dev.hawser.internal.wire.Bytes;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;

/**
 * Reads and writes at native addresses with no check, which takes 2 instructions where a segment takes 17. Use it only
 * on memory that cannot be freed meanwhile, within bounds that the caller has checked.
 */
public final class Unchecked {
    @SuppressWarnings("restricted")
    private static final MemorySegment ALL = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

    /**
     * No address in a process has higher bits set. Masking with this lets the JIT compiler drop the bounds check
     * against the size of {@link #ALL}.
     */
    private static final long ADDRESS_BITS = (1L << 60) - 1;

    private static final VarHandle ORDERED = ValueLayout.JAVA_LONG.varHandle();

    private Unchecked() {}

    public static long get(long address) {
        return ALL.get(Bytes.LONG, address & ADDRESS_BITS);
    }

    public static void set(long address, long value) {
        ALL.set(Bytes.LONG, address & ADDRESS_BITS, value);
    }

    /** Reads an aligned word that another process writes. Later reads see all that it wrote before that word. */
    public static long getAcquire(long address) {
        return (long) ORDERED.getAcquire(ALL, address & ADDRESS_BITS & -Long.BYTES);
    }

    public static void setRelease(long address, long value) {
        ORDERED.setRelease(ALL, address & ADDRESS_BITS & -Long.BYTES, value);
    }

    /** Only the destination is unchecked. The source segment is checked as usual. */
    static void copy(MemorySegment from, long offset, long to, int length) {
        MemorySegment.copy(from, offset, ALL, to & ADDRESS_BITS, length);
    }

    /**
     * Copies {@code length} bytes, at most {@link Chunk#SHORT_COPY}, in fixed blocks, so up to 40 further bytes are
     * copied too. A loop over the exact length would take twice as long.
     */
    static void copyShort(long from, long to, int length) {
        long source = from & ADDRESS_BITS;
        long target = to & ADDRESS_BITS;
        copyFourWords(source, target);
        ALL.set(Bytes.LONG, target + 32, ALL.get(Bytes.LONG, source + 32));
        if (length > 40) {
            copyFourWords(source + 40, target + 40);
        }
        if (length > 72) {
            copyFourWords(source + 72, target + 72);
        }
    }

    private static void copyFourWords(long source, long target) {
        for (int at = 0; at < 32; at += Long.BYTES) {
            ALL.set(Bytes.LONG, target + at, ALL.get(Bytes.LONG, source + at));
        }
    }
}
