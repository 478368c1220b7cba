package dev.hawser.internal.wire;

/**
 * A request's last word: when it was written, by the caller's own clock, and how long the caller will wait from then. Both are 32 bits, in units of 65,536 ns. The server only ever subtracts one reading of the caller's clock from another.
 */
public final class Timing {
    public static final int BYTES = 8;

    private static final int UNIT_BITS = 16;

    /** Stands for any timeout of over 78 hours. */
    private static final long UNLIMITED = 0;

    private Timing() {}

    public static long of(long nowNs, long timeoutNs) {
        long units = (Math.max(0, timeoutNs) >>> UNIT_BITS) + 1;
        return Integer.toUnsignedLong(clock(nowNs)) | (units >>> Integer.SIZE == 0 ? units : UNLIMITED) << 32;
    }

    public static int clock(long nowNs) {
        return (int) (nowNs >> UNIT_BITS);
    }

    public static long timeoutNs(long timing) {
        return timing >>> 32 == UNLIMITED ? Long.MAX_VALUE : (timing >>> 32) << UNIT_BITS;
    }

    /** Returns the least time that had passed since the writing when the caller's clock read {@code clock}, or a negative number. */
    public static long ageNs(long timing, int clock) {
        return (clock - (int) timing - 1L) << UNIT_BITS;
    }
}
