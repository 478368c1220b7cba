package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.FabricException;
import java.lang.foreign.Arena;
import java.lang.foreign.ValueLayout;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/**
 * An eventfd that any thread may signal while another closes it. Signallers are counted for the duration of their
 * write, and the close waits for the count to reach zero, so no write can reach a descriptor number that was reused.
 */
final class WakeUpEvent {
    private static final int CLOSING = Integer.MIN_VALUE;
    private static final long ONE =
            Arena.global().allocateFrom(ValueLayout.JAVA_LONG, 1).address();

    final int fd;

    /** The number of threads inside {@link #signal}, plus {@link #CLOSING} once the close has begun. */
    private final AtomicInteger state = new AtomicInteger();

    WakeUpEvent(Scratch scratch) throws FabricException {
        fd = scratch.checked(LibC.EVENTFD, 0, Abi.EFD_NONBLOCK | Abi.EFD_CLOEXEC, 0);
    }

    void signal() {
        int seen;
        do {
            seen = state.get();
            if (seen < 0) {
                return;
            }
        } while (!state.compareAndSet(seen, seen + 1));
        try {
            LibC.WRITE.call(fd, ONE, Long.BYTES);
        } finally {
            state.decrementAndGet();
        }
    }

    /** Call it once. The wait is as short as a write to an eventfd, which never blocks. */
    void close() {
        state.addAndGet(CLOSING);
        while (state.get() != CLOSING) {
            LockSupport.parkNanos(10_000);
        }
        LibC.CLOSE.call(fd);
    }
}
