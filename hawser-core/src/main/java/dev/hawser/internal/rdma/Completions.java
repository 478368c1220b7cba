package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.CompletionChannel;
import dev.hawser.internal.fabric.CompletionQueue;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.memory.PinBudget;
import dev.hawser.internal.owner.Owner;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A completion queue that several queue pairs share, and the routing of each completion to its queue pair.
 *
 * <p>Routing uses the work id, which is {@code generation (32) | slot (16) | the queue pair's own 16 bits}. It cannot
 * use the queue pair number: some devices leave a destroyed queue pair's completions in the queue and reuse its number
 * at once.
 */
final class Completions extends Owner implements Loop.Source {
    private static final int ENTRY_BYTES = 64;

    private final Device device;
    private final int capacity;
    private final PinBudget.Share ring;
    private @Nullable QueuePair[] slots = new QueuePair[4];
    private @Nullable CompletionQueue queue;
    private int generation;
    private int reserved;

    /** Entries reserved by destroyed queue pairs. Their completions may be in the queue until a poll finds it empty. */
    private int lingering;

    private boolean armed;

    /** Whether it was found empty after arming, and has not notified since. */
    private boolean quiet;

    Completions(Device device, int capacity) {
        super(device.loop(), "completion-queue");
        this.device = device;
        this.capacity = capacity;
        this.ring = device.budget().newShare();
    }

    static long ringBytes(int entries) {
        return (entries + 1L) * ENTRY_BYTES;
    }

    void open(CompletionChannel channel) throws FabricException {
        ring.reserve(ringBytes(capacity), PinBudget.Need.ESSENTIAL);
        try {
            queue = channel.createQueue(
                    capacity,
                    device.devices().vector() % Math.max(1, device.info().completionVectors()));
        } catch (RuntimeException | Error e) {
            close();
            throw e;
        }
    }

    CompletionQueue handle() {
        return Objects.requireNonNull(queue);
    }

    boolean hasRoom(int entries) {
        return reserved + lingering + entries <= capacity;
    }

    /** Reserves entries for a queue pair, and returns the upper bits of its work ids. */
    long join(QueuePair queuePair, int entries) {
        int slot = Arrays.asList(slots).indexOf(null);
        if (slot < 0) {
            slot = slots.length;
            slots = Arrays.copyOf(slots, 2 * slot);
        }
        assert hasRoom(entries) : "a flush could overrun the queue";
        slots[slot] = queuePair;
        reserved += entries;
        return (long) ++generation << 32 | (long) slot << 16;
    }

    void leave(long workIdBase, int entries) {
        slots[slot(workIdBase)] = null;
        reserved -= entries;
        lingering += entries;
        quiet = false;
    }

    /**
     * Checks {@code isOpen} throughout, because handling a completion may close any of the loop's queues, including
     * this one, while the loop is iterating over them.
     */
    @Override
    public int poll() {
        if (!isOpen()) {
            return 0;
        }
        CompletionQueue from = handle();
        int count;
        try {
            count = from.poll();
        } catch (FabricException | RuntimeException | Error e) {
            device.fail(RdmaUnavailableException.from(e, loop()).reason());
            return 0;
        }
        for (int i = 0; i < count && isOpen(); i++) {
            long workId = from.workId(i);
            QueuePair queuePair = slot(workId) < slots.length ? slots[slot(workId)] : null;
            if (queuePair != null) {
                queuePair.completed(from, i, workId);
            }
        }
        if (count == 0) {
            lingering = 0;
        }
        return count;
    }

    /** Like {@link #poll}, for a caller that will hear of a notification at once. */
    int pollUnlessQuiet() {
        if (quiet) {
            return 0;
        }
        int count = poll();
        quiet = armed && count == 0;
        return count;
    }

    /** Requests a notification for the next completion. Returns true if the queue was not armed before. */
    @Override
    public boolean arm() {
        if (armed || !isOpen()) {
            return false;
        }
        armed = true;
        try {
            handle().arm();
        } catch (FabricException | RuntimeException | Error e) {
            device.fail(RdmaUnavailableException.from(e, loop()).reason());
        }
        return true;
    }

    void notified(CompletionQueue source) {
        if (source.equals(queue)) {
            armed = false;
            quiet = false;
        }
    }

    @Override
    protected void release() throws FabricException {
        ring.giveBack();
        if (queue != null) {
            device.closer().close(queue);
        }
    }

    @Override
    protected String detail() {
        return reserved + " of " + capacity + " entries reserved";
    }

    @Override
    protected long pinnedBytes() {
        return ring.bytes();
    }

    private static int slot(long workId) {
        return (int) (workId >>> 16) & 0xffff;
    }
}
