package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import java.lang.foreign.MemorySegment;

/** Zeroed native memory for a call's arguments, and a place for its errno. One thread uses it at a time. */
final class Scratch implements AutoCloseable {
    /** Holds errno, and keeps the rest aligned as malloc does. */
    private static final int HEADER_BYTES = 16;

    /** The first of the bytes that were asked for. */
    final long address;

    private final MemorySegment errno;
    private boolean freed;

    Scratch(long bytes) throws FabricException {
        long block = LibC.CALLOC.call(1, HEADER_BYTES + bytes, 0);
        if (block == 0) {
            throw new FabricException("calloc", Errno.ENOMEM);
        }
        address = block + HEADER_BYTES;
        errno = Raw.ALL.asSlice(block, Downcalls.ERRNO_BYTES);
    }

    long call(NativeFunction function, long a, long b, long c, long d) {
        return call(function, a, b, c, d, 0, 0);
    }

    long call(NativeFunction function, long a, long b, long c, long d, long e, long f) {
        return Downcalls.capturing(function.address(), errno, a, b, c, d, e, f, MemorySegment.NULL, MemorySegment.NULL);
    }

    /** Calls a function whose arguments point into the held segments. */
    long callHolding(
            NativeFunction function, long a, long b, long c, long d, MemorySegment held, MemorySegment alsoHeld) {
        return Downcalls.capturing(function.address(), errno, a, b, c, d, 0, 0, held, alsoHeld);
    }

    long callHolding(NativeFunction function, long a, long b, long c, long d, long e, MemorySegment held) {
        return Downcalls.capturing(function.address(), errno, a, b, c, d, e, 0, held, MemorySegment.NULL);
    }

    /**
     * Calls a non-blocking I/O function of the data path, which returns a count, or -1 and errno. Allocates nothing
     * unless it fails in an unusual way.
     *
     * <p>Capturing errno would allocate, so this method reads errno just after the call. The JVM may overwrite errno in
     * between, as at a safepoint, so only two kinds of value are trusted. EAGAIN and EINTR are harmless if wrong: the
     * poller is level-triggered, so a real failure occurs again. A connection error must be genuine, since the JVM's
     * own calls do not raise one, and it must be kept, since the kernel reports it only once. For any other value, the
     * call is repeated with errno captured.
     */
    int io(NativeFunction function, long a, long b, long c, long d, MemorySegment held, MemorySegment alsoHeld) {
        int result = (int) Downcalls.lean(function.address(), a, b, c, d, held, alsoHeld);
        if (result >= 0) {
            return result;
        }
        int error = Raw.INT.get(LibC.ERRNO_LOCATION.call(0));
        return switch (error) {
            case Errno.EAGAIN,
                    Errno.EINTR,
                    Errno.ECONNRESET,
                    Errno.ECONNABORTED,
                    Errno.ECONNREFUSED,
                    Errno.ETIMEDOUT,
                    Errno.EHOSTUNREACH,
                    Errno.ENETUNREACH -> {
                Raw.INT.set(address - HEADER_BYTES, error);
                yield result;
            }
            default -> (int) callHolding(function, a, b, c, d, held, alsoHeld);
        };
    }

    int io(NativeFunction function, long a, long b, long c, long d) {
        return io(function, a, b, c, d, MemorySegment.NULL, MemorySegment.NULL);
    }

    /** Calls a function that returns an int, and fails with -1 and errno. */
    int checked(NativeFunction function, long a, long b, long c, long d, long e) throws FabricException {
        int result = (int) call(function, a, b, c, d, e, 0);
        if (result < 0) {
            throw failure(function);
        }
        return result;
    }

    int checked(NativeFunction function, long a, long b, long c) throws FabricException {
        return checked(function, a, b, c, 0, 0);
    }

    /** Checks the result of the last call, to a function that fails with NULL and errno. */
    long nonNull(NativeFunction function, long result) throws FabricException {
        if (result == 0) {
            throw failure(function);
        }
        return result;
    }

    int errno() {
        return Raw.INT.get(address - HEADER_BYTES);
    }

    /** Returns whether the last call failed only because it has to be made again later. */
    boolean wouldBlock() {
        int error = errno();
        return error == Errno.EAGAIN || error == Errno.EINTR;
    }

    FabricException failure(NativeFunction function) {
        int error = errno();
        return new FabricException(function.name(), error == 0 ? Errno.EIO : error);
    }

    @Override
    public void close() {
        if (!freed) {
            freed = true;
            LibC.FREE.call(address - HEADER_BYTES);
        }
    }
}
