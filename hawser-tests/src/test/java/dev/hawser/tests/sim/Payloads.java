package dev.hawser.tests.sim;

import java.lang.foreign.MemorySegment;
import java.util.SplittableRandom;

/** Message bytes that differ from one message to the next, and cost nothing to make. */
final class Payloads {
    static final int MAX_SIZE = 1 << 20;

    private static final int OFFSETS = 65_521;
    private static final MemorySegment NOISE = noise();

    private Payloads() {}

    static MemorySegment of(long id, int size) {
        return NOISE.asSlice(Math.floorMod(id * 7919, OFFSETS), size);
    }

    private static MemorySegment noise() {
        byte[] bytes = new byte[MAX_SIZE + OFFSETS];
        new SplittableRandom(1).nextBytes(bytes);
        return MemorySegment.ofArray(bytes).asReadOnly();
    }
}
