package dev.hawser.internal.path;

import dev.hawser.internal.memory.Pool;

/**
 * A queue of credits, each for one small or large receive, in the order in which the receives were posted. The
 * queue is stored and sent as the bits below a leading 1. The lowest bit is the oldest credit, and is set if
 * that receive is large.
 */
final class Credits {
    static final long NONE = 1;

    private Credits() {}

    static int count(long credits) {
        return Long.SIZE - 1 - Long.numberOfLeadingZeros(credits);
    }

    static boolean hasTwo(long credits) {
        return credits >= 0b100;
    }

    /** Appends the credits from a frame's header to the queue. */
    static long add(long credits, int newCredits) {
        int count = count(credits);
        return (credits ^ 1L << count) | Integer.toUnsignedLong(newCredits) << count;
    }

    /** Returns the size of the oldest credit's receive. */
    static int nextBytes(long credits) {
        return (credits & 1) == 0 ? Pool.SMALL : Pool.LARGE;
    }

    static long spend(long credits) {
        return credits >>> 1;
    }
}
