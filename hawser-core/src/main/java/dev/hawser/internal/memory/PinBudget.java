package dev.hawser.internal.memory;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.text.Units;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/** A node's limit on pinned memory. Thread-safe. */
public final class PinBudget {
    /**
     * Why memory is to be pinned. Uses that only add speed are refused before the limit is reached, so that busy
     * connections cannot lock new ones out.
     */
    public enum Need {
        /** Without it a path cannot be set up, or carries very little. */
        ESSENTIAL(16),
        /** One more path's rings, which must leave something for the paths that are busy. */
        NEW_PATH(15),
        /** Large receives, without which frames are split. */
        THROUGHPUT(10),
        /** Send buffers, without which frames are copied. */
        ZERO_COPY(8);

        private final int sixteenths;

        Need(int sixteenths) {
            this.sixteenths = sixteenths;
        }
    }

    /** One loop's connections, which can give up their queue pairs. */
    public interface Releaser {
        /** Any thread may call it. {@code evenIfBusy} is set for connections that must have RDMA, and so take turns. */
        void makeRoom(int paths, boolean evenIfBusy);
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
                    onRefusal(size, need);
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

    /** What an idle path pins, with its rings. */
    private static final int IDLE_PATH_BYTES = 24 * 1024;

    private final List<Releaser> releasers = new CopyOnWriteArrayList<>();
    private final AtomicInteger parkablePaths = new AtomicInteger();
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

    /** Returns whether a reservation would succeed now. If not, idle paths may be asked to make room for the next. */
    public boolean hasRoom(long bytes, Need need) {
        boolean fits = used.get() + wholePages(bytes) <= ceiling(need);
        if (!fits) {
            onRefusal(bytes, need);
        }
        return fits;
    }

    /**
     * Returns whether several paths share the budget, and it is beyond the part for {@link Need#THROUGHPUT}. Buffers that
     * are free then lie in slabs that were pinned as essential.
     */
    public boolean isScarce() {
        return parkablePaths.get() > 1 && !hasRoom(1, Need.THROUGHPUT);
    }

    /** Returns the loops that are asked to make room. A loop removes itself when it ends. */
    public List<Releaser> releasers() {
        return releasers;
    }

    /** Counts paths that could be given up as they come (1) and go (-1), and returns how many there are. */
    public int countParkable(int change) {
        return parkablePaths.addAndGet(change);
    }

    public void makeRoom(int paths, boolean evenIfBusy) {
        for (Releaser releaser : releasers) {
            releaser.makeRoom(paths, evenIfBusy);
        }
    }

    /** Idle paths give way to speed only if they hold enough of the budget to matter. */
    private void onRefusal(long bytes, Need need) {
        if (need != Need.NEW_PATH
                && bytes <= ceiling(need) / 2
                && (long) parkablePaths.get() * IDLE_PATH_BYTES > limit / 8) {
            makeRoom(1, false);
        }
    }

    /** Returns the bytes from the start of the first page of {@code memory} to its end. */
    long spanOf(MemorySegment memory) {
        return memory.address() % pageSize + memory.byteSize();
    }

    /** Returns whether the kernel refused to pin because the process has pinned too much. */
    public static boolean isOverLimit(FabricException error) {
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
        return limit / 16 * need.sixteenths;
    }

    private FabricException exhausted(long wanted) {
        String which = limit == memlock
                ? "the memlock limit of " + Units.size(limit) + " is used up; " + RAISE_MEMLOCK
                : "the pinned-limit of " + Units.size(limit) + " is used up; raise that option";
        return new FabricException("pin " + Units.size(wanted), Errno.ENOMEM, which);
    }
}
