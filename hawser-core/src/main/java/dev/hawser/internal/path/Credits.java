package dev.hawser.internal.path;

import dev.hawser.internal.memory.Pool;

/**
 * A queue of credits, each for one small or large receive, in the order in which the receives were posted. It is kept,
 * and sent, as bits under a leading 1: the lowest bit is the oldest credit, and is set if that receive is large.
 */
final class Credits {
    private long bits = 1;

    /** Returns how many credits a grant from a frame's header holds. */
    static int countOf(int grant) {
        return grant == 0 ? 0 : Integer.SIZE - 1 - Integer.numberOfLeadingZeros(grant);
    }

    int count() {
        return Long.SIZE - 1 - Long.numberOfLeadingZeros(bits);
    }

    void add(boolean large) {
        addAll(large ? 0b11 : 0b10);
    }

    void addAll(int grant) {
        if (grant != 0) {
            int count = count();
            bits = (bits ^ 1L << count) | Integer.toUnsignedLong(grant) << count;
        }
    }

    /** Returns the size of the oldest credit's receive. */
    int nextBytes() {
        return (bits & 1) == 0 ? Pool.SMALL : Pool.LARGE;
    }

    void spend() {
        bits >>>= 1;
    }

    /** Empties the queue, which holds at most 31, into a grant. */
    int takeAll() {
        int grant = (int) bits;
        bits = 1;
        return grant;
    }
}
