package dev.hawser.internal.fabric.linux;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/**
 * The only two method handles. Each distinct shape costs milliseconds of start-up, and two are enough: both ABIs pass
 * the first six integers and pointers in registers, variadic or not, and a function ignores arguments that it does not
 * declare. The upper half of an {@code int} result is garbage, so callers cast.
 *
 * <p>Neither is {@code critical}. Whether a verb enters the kernel is up to the provider, as rxe's post_send does, and
 * a critical call that blocked would hold up every safepoint.
 */
@SuppressWarnings("restricted")
final class Downcalls {
    /** The size of the segment that receives errno, which is all that Linux captures. */
    static final int ERRNO_BYTES = Integer.BYTES;

    /** Where errno goes when nobody reads it. */
    static final MemorySegment IGNORED_ERRNO = Arena.global().allocate(ERRNO_BYTES, ERRNO_BYTES);

    private static final MethodHandle GENERAL = Linker.nativeLinker()
            .downcallHandle(
                    FunctionDescriptor.of(
                            JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, ADDRESS,
                            ADDRESS),
                    Linker.Option.captureCallState("errno"));

    private Downcalls() {}

    /**
     * Calls any function. It never sees the two held segments: the linker checks that they are native and alive, and
     * keeps their arenas from closing until the call returns. That makes a raw address inside one safe, without the
     * allocation of a slice.
     */
    static long call(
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
            return (long) GENERAL.invokeExact(function, errno, a, b, c, d, e, f, held, alsoHeld);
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

    /** The lean shape for {@code ibv_context.ops}, which return their errors. A node on TCP never links it. */
    static final class DataPath {
        private static final MethodHandle HANDLE =
                Linker.nativeLinker().downcallHandle(FunctionDescriptor.of(JAVA_INT, JAVA_LONG, JAVA_LONG, JAVA_LONG));

        private DataPath() {}

        /** Links the handle now, so that the first message does not wait for it. */
        static void link() {
            // Calling any method initialises the class.
        }

        static int call(MemorySegment function, long a, long b, long c) {
            try {
                return (int) HANDLE.invokeExact(function, a, b, c);
            } catch (Throwable failure) {
                throw unchecked(failure);
            }
        }
    }
}
