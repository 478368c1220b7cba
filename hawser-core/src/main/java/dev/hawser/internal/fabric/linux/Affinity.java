package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.FabricException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import org.jspecify.annotations.Nullable;

/** Which CPUs threads run on. A new thread inherits its maker's, so those of a bound loop are set free again. */
final class Affinity {
    private static final int MASK_BYTES = 128;

    private volatile byte @Nullable [] unbound;

    void bind(int cpu) throws FabricException {
        try (Scratch mask = new Scratch(MASK_BYTES)) {
            mask.checked(LibC.SCHED_GETAFFINITY, 0, MASK_BYTES, mask.address);
            unbound = Raw.bytes(mask.address, MASK_BYTES);
        }
        byte[] one = new byte[MASK_BYTES];
        one[cpu / Byte.SIZE] = (byte) (1 << cpu % Byte.SIZE);
        set(one);
    }

    /** For a thread that a bound one may have started. */
    void release() {
        byte[] all = unbound;
        try {
            if (all != null) {
                set(all);
            }
        } catch (FabricException _) {
            // The process has lost those CPUs since. The thread works where it is.
        }
    }

    private static void set(byte[] cpus) throws FabricException {
        try (Scratch mask = new Scratch(MASK_BYTES)) {
            MemorySegment.copy(cpus, 0, Raw.ALL, ValueLayout.JAVA_BYTE, mask.address, MASK_BYTES);
            mask.checked(LibC.SCHED_SETAFFINITY, 0, MASK_BYTES, mask.address);
        }
    }
}
