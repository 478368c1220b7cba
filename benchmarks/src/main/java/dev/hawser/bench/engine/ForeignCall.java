package dev.hawser.bench.engine;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;

/** A call of the shape that the binding uses for each post and poll, to a C function that does next to nothing. */
@SuppressWarnings("restricted")
public final class ForeignCall {
    private static final MemorySegment FUNCTION =
            Linker.nativeLinker().defaultLookup().findOrThrow("labs");
    private static final MethodHandle CALL = Linker.nativeLinker()
            .downcallHandle(FunctionDescriptor.of(
                    ValueLayout.JAVA_LONG,
                    ValueLayout.JAVA_LONG,
                    ValueLayout.JAVA_LONG,
                    ValueLayout.JAVA_LONG,
                    ValueLayout.JAVA_LONG,
                    ValueLayout.ADDRESS,
                    ValueLayout.ADDRESS));

    private ForeignCall() {}

    public static long make() {
        try {
            return (long) CALL.invokeExact(FUNCTION, 1L, 0L, 0L, 0L, MemorySegment.NULL, MemorySegment.NULL);
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
    }
}
