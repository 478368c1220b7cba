package dev.hawser.tests.sim;

import dev.hawser.tests.support.Noise;
import java.lang.foreign.MemorySegment;

/** Message bytes that differ from one message to the next, and cost nothing to make. */
final class Payloads {
    static final int MAX_SIZE = 1 << 20;

    private static final int OFFSETS = 65_521;
    private static final MemorySegment NOISE =
            MemorySegment.ofArray(Noise.bytes(MAX_SIZE + OFFSETS, 1)).asReadOnly();

    /** From this size on, payloads differ, so a model can tell which requests were left out. */
    static final int DISTINCT = 8;

    private Payloads() {}

    static MemorySegment of(long id, int size) {
        return NOISE.asSlice(Math.floorMod(id * 7919, OFFSETS), size);
    }
}
