package dev.hawser.internal.path;

import dev.hawser.internal.memory.Pool;

/**
 * A queue of credits, one for each of the peer's receives, in the order in which they were posted. It is stored as pairs of bits below a leading 1. The lowest pair is the oldest credit, and gives its kind.
 *
 * <p>A frame returns credits in a <em>field</em> that counts each size in a byte. The larger ones were posted first.
 */
final class Credits {
    static final long NONE = 1;

    static final int TINY = 0;
    static final int SMALL = 1;
    static final int LARGE = 2;

    /** A receive for one range of a log, which the sender must put there and nothing else. */
    static final int PLACED = 3;

    static final int TINY_BYTES = 512;
    static final int TINY_COUNT = 8;

    private Credits() {}

    /** Returns a new queue pair's credits. The second is small, for the FULL_PROBE. */
    static long first(int depth) {
        return add(add(add(NONE, TINY, 1), SMALL, 1), TINY, Math.min(depth, TINY_COUNT) - 2);
    }

    static int count(long credits) {
        return (Long.SIZE - 1 - Long.numberOfLeadingZeros(credits)) / 2;
    }

    static boolean hasTwo(long credits) {
        return credits >= 1 << 4;
    }

    static long add(long credits, int kind, int count) {
        long queue = credits;
        for (int i = 0, bits = 2 * count(credits); i < count; i++, bits += 2) {
            queue += (long) (3 + kind) << bits;
        }
        return queue;
    }

    static long addField(long credits, int field) {
        long queue = credits;
        for (int kind = LARGE; kind >= TINY; kind--) {
            queue = add(queue, kind, field >>> (kind * Byte.SIZE) & 0xff);
        }
        return queue;
    }

    static int field(int kind, int count) {
        return count << (kind * Byte.SIZE);
    }

    static int countInField(int field) {
        return (field & 0xff) + (field >>> 8 & 0xff) + (field >>> 16 & 0xff);
    }

    /** Returns the kind of the oldest credit. */
    static int next(long credits) {
        return (int) credits & 3;
    }

    static int bytes(int kind) {
        return kind == TINY ? TINY_BYTES : kind == SMALL ? Pool.SMALL : Pool.LARGE;
    }

    static long spend(long credits) {
        return credits >>> 2;
    }
}
