package dev.hawser.internal.stream;

import java.lang.invoke.ConstantBootstraps;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/**
 * The position at which a {@link LogWriter} writes, which is also its writers' lock. A writer locks the log by inverting the position's bits, and unlocks it by storing the new position. That store also publishes its record.
 *
 * <p>This is a superclass so that the position lies in the log's own object.
 */
abstract class LogLock {
    private static final VarHandle WRITTEN = ConstantBootstraps.fieldVarHandle(
            MethodHandles.lookup(), "written", VarHandle.class, LogLock.class, long.class);

    private static final int SPINS_BEFORE_YIELDING = 256;

    private volatile long written;

    final long written() {
        long position = written;
        return position ^ position >> 63;
    }

    /** Locks the log, and returns its position. The caller must do nothing that can wait until it unlocks. */
    final long lock() {
        long position = written;
        return position >= 0 && (long) WRITTEN.compareAndExchange(this, position, ~position) == position
                ? position
                : lockSlowly();
    }

    final void unlock(long position) {
        assert written < 0 && position >= ~written : "the log is not locked, or would move back";
        WRITTEN.setRelease(this, position);
    }

    /** Like {@link #unlock}, and no later load can pass it. */
    final void unlockWithFence(long position) {
        written = position;
    }

    @SuppressWarnings("ThreadPriorityCheck") // The lock's holder only copies, so yielding to it is enough.
    private long lockSlowly() {
        for (int spins = 0; ; spins++) {
            long position = written;
            if (position >= 0 && WRITTEN.compareAndSet(this, position, ~position)) {
                return position;
            } else if (spins < SPINS_BEFORE_YIELDING) {
                Thread.onSpinWait();
            } else {
                Thread.yield();
            }
        }
    }
}
