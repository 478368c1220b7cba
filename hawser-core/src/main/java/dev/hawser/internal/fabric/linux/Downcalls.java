package dev.hawser.internal.fabric.linux;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/**
 * The only two downcall handles. Each distinct shape costs milliseconds of start-up, and two are enough: both ABIs pass
 * the first six integers and pointers in registers, variadic or not, and a function ignores arguments that it does not
 * declare. The upper half of an {@code int} result is garbage, so callers cast.
 *
 * <p>The last two parameters of both handles are "held" segments, which the function never reads. The linker checks
 * that they are native and alive, and keeps their arenas from closing until the call returns. That makes it safe to
 * pass a raw address inside a held segment, without allocating a slice.
 *
 * <p>Neither is {@code critical}. Whether a verb enters the kernel is up to the provider, as rxe's post_send does, and
 * a critical call that blocked would hold up every safepoint.
 */
@SuppressWarnings("restricted")
final class Downcalls {
    /** The size of the segment that receives errno, which is all that Linux captures. */
    static final int ERRNO_BYTES = Integer.BYTES;

    private static final MethodHandle LEAN = Linker.nativeLinker()
            .downcallHandle(
                    FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, ADDRESS, ADDRESS));

    private static final MethodHandle CAPTURING = Linker.nativeLinker()
            .downcallHandle(
                    FunctionDescriptor.of(
                            JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, ADDRESS,
                            ADDRESS),
                    Linker.Option.captureCallState("errno"));

    private Downcalls() {}

    /** Allocates nothing, even in the interpreter. */
    static long lean(
            MemorySegment function, long a, long b, long c, long d, MemorySegment held, MemorySegment alsoHeld) {
        try {
            return (long) LEAN.invokeExact(function, a, b, c, d, held, alsoHeld);
        } catch (Throwable failure) {
            throw unchecked(failure);
        }
    }

    static long lean(MemorySegment function, long a, long b, long c) {
        return lean(function, a, b, c, 0, MemorySegment.NULL, MemorySegment.NULL);
    }

    /**
     * Captures errno with the call. JDK 25 slices the errno segment every time, which allocates until C2 has compiled
     * the call.
     */
    static long capturing(
            MemorySegment function,
            MemorySegment errno,
            long a,
            long b,
            long c,
            long d,
            long e,
            long f,
            MemorySegment held,
            MemorySegment alsoHeld) {
        try {
            return (long) CAPTURING.invokeExact(function, errno, a, b, c, d, e, f, held, alsoHeld);
        } catch (Throwable failure) {
            throw unchecked(failure);
        }
    }

    private static RuntimeException unchecked(Throwable failure) {
        if (failure instanceof Error error) {
            throw error;
        }
        return failure instanceof RuntimeException runtime ? runtime : new IllegalStateException(failure);
    }
}
