package dev.hawser.internal.stream;

import dev.hawser.internal.loop.Loop;
import java.lang.invoke.ConstantBootstraps;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/**
 * The position at which a {@link SendLog} is written, which is also its writers' lock. A writer locks the log by inverting the position's bits, and unlocks it by storing the new position. That store also publishes its record.
 *
 * <p>Locking takes a compare-and-set, which waits for all of the thread's earlier stores. In shared memory those go to cache lines that the peer has read, and that wait would be most of a small message's cost. So a log that only its loop has written can be <em>biased</em>: the loop then locks it with plain stores. The first other thread that comes ends the bias for good.
 *
 * <p>This is a superclass so that the position lies in the log's own object.
 */
abstract class LogLock {
    private static final VarHandle WRITTEN = field("written", long.class);
    private static final VarHandle MODE = field("mode", int.class);
    private static final VarHandle ENTERING = field("entering", boolean.class);

    private static final int SPINS_BEFORE_YIELDING = 256;

    // The modes. In all but SHARED, only the loop may take the lock.
    private static final int SHARED = 0;
    private static final int UNDECIDED = 1;
    private static final int BIASED = 2;
    private static final int REVOKING = 3;

    final Loop loop;

    private volatile long written;
    private volatile int mode = UNDECIDED;

    /** Whether the loop may have seen the bias, and has yet to store the locked position. */
    private volatile boolean entering;

    LogLock(Loop loop) {
        this.loop = loop;
    }

    final long written() {
        long position = written;
        return position ^ position >> 63;
    }

    /** Locks the log, and returns its position. The caller must do nothing that can wait until it unlocks. */
    final long lock() {
        if (mode != SHARED) {
            if (!loop.inLoop()) {
                share();
            } else if (mode == BIASED) {
                // No fence is needed between this store and this load, since share() forces one on this thread.
                ENTERING.setOpaque(this, true);
                if ((int) MODE.getOpaque(this) == BIASED) {
                    long position = written;
                    WRITTEN.setOpaque(this, ~position);
                    ENTERING.setRelease(this, false);
                    return position;
                }
                entering = false;
            }
        }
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

    /** On the loop: decides on the bias, unless that has been done or another thread has locked the log. */
    final void decideBias(boolean worthwhile) {
        if (mode == UNDECIDED && (!worthwhile || loop.fabric().canFenceOthers())) {
            var _ = MODE.compareAndSet(this, UNDECIDED, worthwhile ? BIASED : SHARED);
        }
    }

    private synchronized void share() {
        if (!MODE.compareAndSet(this, UNDECIDED, SHARED) && mode != SHARED) {
            mode = REVOKING;
            // After this, either the loop sees the new mode, or this thread sees that the loop is entering.
            loop.fabric().fenceOthers();
            for (int spins = 0; entering; spins++) {
                pause(spins);
            }
            mode = SHARED;
        }
    }

    private long lockSlowly() {
        for (int spins = 0; ; spins++) {
            long position = written;
            if (position >= 0 && WRITTEN.compareAndSet(this, position, ~position)) {
                return position;
            }
            pause(spins);
        }
    }

    @SuppressWarnings("ThreadPriorityCheck") // The lock's holder only copies, so yielding to it is enough.
    private static void pause(int spins) {
        if (spins < SPINS_BEFORE_YIELDING) {
            Thread.onSpinWait();
        } else {
            Thread.yield();
        }
    }

    private static VarHandle field(String name, Class<?> type) {
        return ConstantBootstraps.fieldVarHandle(MethodHandles.lookup(), name, VarHandle.class, LogLock.class, type);
    }
}
