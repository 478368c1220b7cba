package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.FabricException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import org.jspecify.annotations.Nullable;

/**
 * Sets threads' CPU affinity. A new thread inherits the affinity of the thread that started it, so threads started by a
 * bound loop have the original mask restored.
 */
final class Affinity {
    private static final int MASK_BYTES = 128;

    private volatile byte @Nullable [] originalMask;

    void bind(int cpu) throws FabricException {
        try (Scratch mask = new Scratch(MASK_BYTES)) {
            mask.checked(LibC.SCHED_GETAFFINITY, 0, MASK_BYTES, mask.address);
            originalMask = Raw.bytes(mask.address, MASK_BYTES);
        }
        byte[] one = new byte[MASK_BYTES];
        one[cpu / Byte.SIZE] = (byte) (1 << cpu % Byte.SIZE);
        set(one);
    }

    /** Restores the original mask on the calling thread, which a bound thread may have started. */
    void release() {
        byte[] all = originalMask;
        try {
            if (all != null) {
                set(all);
            }
        } catch (FabricException _) {
            // The process may no longer use those CPUs. The thread keeps the affinity that it inherited.
        }
    }

    private static void set(byte[] cpus) throws FabricException {
        try (Scratch mask = new Scratch(MASK_BYTES)) {
            MemorySegment.copy(cpus, 0, Raw.ALL, ValueLayout.JAVA_BYTE, mask.address, MASK_BYTES);
            mask.checked(LibC.SCHED_SETAFFINITY, 0, MASK_BYTES, mask.address);
        }
    }
}
