package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/**
 * Keeps an arena open. The JDK has no call for that, but its linker keeps an arena open while a segment is the argument
 * of a downcall. So this thread calls an upcall stub with the segment, and sleeps inside.
 */
final class HoldThread extends Thread {
    static final String CALL = "hold an arena";

    private static final long STACK_BYTES = 256 << 10;
    private static final long TIMEOUT_NS = TimeUnit.SECONDS.toNanos(10);

    private final MemorySegment memory;
    /** Counted down once the arena is held, or holding it has failed. */
    private final CountDownLatch settled = new CountDownLatch(1);

    private final Semaphore released = new Semaphore(0);
    private volatile boolean held;

    private interface Wait {
        boolean endsWithin(long timeoutNs) throws InterruptedException;
    }

    private HoldThread(MemorySegment memory) {
        super(null, null, "hawser-hold", STACK_BYTES, false);
        this.memory = memory;
        setDaemon(true);
    }

    /** Returns once the arena is held. */
    static HoldThread holding(MemorySegment memory) throws FabricException {
        HoldThread thread = new HoldThread(memory);
        try {
            thread.start();
        } catch (OutOfMemoryError e) {
            throw new FabricException(CALL, Errno.EAGAIN, "no thread can be started: " + e.getMessage());
        }
        if (!await(timeoutNs -> thread.settled.await(timeoutNs, TimeUnit.NANOSECONDS))) {
            thread.released.release();
            throw new FabricException(CALL, Errno.ETIMEDOUT);
        }
        if (!thread.held) {
            thread.letGo();
            throw new FabricException(CALL, Errno.EFAULT, "it is closed, or confined to one thread");
        }
        return thread;
    }

    /** Returns once the thread has ended. */
    void letGo() throws FabricException {
        released.release();
        if (!await(timeoutNs -> join(Duration.ofNanos(timeoutNs)))) {
            throw new FabricException("release an arena", Errno.ETIMEDOUT);
        }
    }

    @Override
    public void run() {
        // The stub is a root for the garbage collector. One that outlived the hold would keep Hawser's class
        // loader alive.
        try (Arena stubs = Arena.ofConfined()) {
            Downcalls.lean(stub(stubs), 0, 0, 0, 0, memory, MemorySegment.NULL);
        } catch (IllegalStateException | WrongThreadException _) {
            // The linker has refused the segment, which holding() detects because "held" stays false.
        } finally {
            settled.countDown();
        }
    }

    /** Runs inside the downcall, where an exception would end the JVM. */
    @SuppressWarnings("UnusedMethod") // The stub calls it.
    private static long stay() {
        HoldThread self = (HoldThread) currentThread();
        self.held = true;
        self.settled.countDown();
        self.released.acquireUninterruptibly();
        return 0;
    }

    @SuppressWarnings("restricted")
    private static MemorySegment stub(Arena arena) {
        FunctionDescriptor shape = FunctionDescriptor.of(ValueLayout.JAVA_LONG);
        try {
            MethodHandle stay = MethodHandles.lookup().findStatic(HoldThread.class, "stay", shape.toMethodType());
            return Linker.nativeLinker().upcallStub(stay, shape, arena);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(e.getMessage(), e);
        }
    }

    /** Waits uninterruptibly, and restores the interrupt status: the caller could do nothing with a half-made hold. */
    private static boolean await(Wait wait) {
        long deadlineNs = System.nanoTime() + TIMEOUT_NS;
        boolean interrupted = false;
        try {
            while (true) {
                try {
                    return wait.endsWithin(deadlineNs - System.nanoTime());
                } catch (InterruptedException _) {
                    interrupted = true;
                }
            }
        } finally {
            if (interrupted) {
                currentThread().interrupt();
            }
        }
    }
}
