package dev.hawser.internal.memory;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.text.Units;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicLong;

/** A node's limit on pinned memory. Thread-safe. */
public final class PinBudget {
    /**
     * Why memory is to be pinned. Uses that only add speed are refused before the limit is reached, so that busy
     * connections cannot lock new ones out.
     */
    public enum Need {
        /** Without it there is no RDMA path. */
        ESSENTIAL(8),
        /** Large receives, without which frames are split. */
        THROUGHPUT(5),
        /** Send buffers, without which frames are copied. */
        ZERO_COPY(4);

        private final int eighths;

        Need(int eighths) {
            this.eighths = eighths;
        }
    }

    /** One owner's part of the budget. */
    public final class Share {
        private volatile long bytes;

        private Share() {}

        /** Reserves whole pages, as the kernel counts them. */
        public void reserve(long size, Need need) throws FabricException {
            long wanted = wholePages(size);
            long before;
            do {
                before = used.get();
                if (before + wanted > ceiling(need)) {
                    throw exhausted(wanted);
                }
            } while (!used.compareAndSet(before, before + wanted));
            bytes = wanted;
        }

        /** Returns the reserved bytes to the budget. Further calls do nothing. */
        public void giveBack() {
            used.addAndGet(-bytes);
            bytes = 0;
        }

        public long bytes() {
            return bytes;
        }
    }

    private static final String RAISE_MEMLOCK = "raise it with ulimit -l, or LimitMEMLOCK= under systemd";

    private final AtomicLong used = new AtomicLong();
    private final long limit;
    private final long memlock;
    private final int pageSize;

    public PinBudget(long configured, long memlock, int pageSize) {
        this.pageSize = pageSize;
        this.limit = Math.min(configured, memlock);
        this.memlock = memlock;
    }

    public Share newShare() {
        return new Share();
    }

    /** Returns whether a reservation would succeed now. */
    public boolean hasRoom(long bytes, Need need) {
        return used.get() + wholePages(bytes) <= ceiling(need);
    }

    /** Returns the bytes from the start of the first page of {@code memory} to its end. */
    long spanOf(MemorySegment memory) {
        return memory.address() % pageSize + memory.byteSize();
    }

    /** Returns whether the kernel refused to pin because the process has pinned too much. */
    static boolean isOverLimit(FabricException error) {
        return error.errno() == Errno.ENOMEM || error.errno() == Errno.EPERM;
    }

    /**
     * Adds the likely reason to a device's refusal to pin. The memlock limit is shared with the rest of the process, so
     * it can be used up while this budget still has room.
     */
    public FabricException explain(FabricException error) {
        String message = String.valueOf(error.getMessage());
        if (!isOverLimit(error) || memlock == Long.MAX_VALUE || message.contains("limit of")) {
            return error;
        }
        return new FabricException(
                message,
                error.errno(),
                "the memlock limit of " + Units.size(memlock) + " may be used up; " + RAISE_MEMLOCK);
    }

    private long wholePages(long bytes) {
        return Math.ceilDiv(bytes, pageSize) * pageSize;
    }

    private long ceiling(Need need) {
        return limit / 8 * need.eighths;
    }

    private FabricException exhausted(long wanted) {
        String which = limit == memlock
                ? "the memlock limit of " + Units.size(limit) + " is used up; " + RAISE_MEMLOCK
                : "the pinned-limit of " + Units.size(limit) + " is used up; raise that option";
        return new FabricException("pin " + Units.size(wanted), Errno.ENOMEM, which);
    }
}
