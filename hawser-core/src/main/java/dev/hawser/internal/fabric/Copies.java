package dev.hawser.internal.fabric;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/**
 * Copies to or from the application's memory, which may be a mapped file that has lost its pages.
 *
 * <p>The JVM abandons such a copy and raises an {@link InternalError}. In compiled code it does so only when the thread
 * next returns from a method that was not inlined, which can be after the half-copied bytes were published. These
 * methods call a method that cannot be inlined, so the error is thrown before they return or not at all.
 */
public final class Copies {
    /** Not final, so that the compiler cannot inline the call. */
    @SuppressWarnings("FieldCanBeFinal")
    private static MethodHandle noOp = MethodHandles.empty(MethodType.methodType(void.class));

    private Copies() {}

    public static void copy(MemorySegment from, long fromOffset, MemorySegment to, long toOffset, long bytes) {
        MemorySegment.copy(from, fromOffset, to, toOffset, bytes);
        raiseFault();
    }

    /** Throws the {@link InternalError} of any access that has faulted on this thread. */
    public static void raiseFault() {
        try {
            noOp.invokeExact();
        } catch (RuntimeException | Error e) {
            throw e;
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }
}
