package dev.hawser.internal.rdma;

import dev.hawser.internal.memory.Chunk;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The buffers of a queue pair's receives, in the order in which they complete. This ring advances in step with the ring
 * of receive requests in the {@code QueuePairHandle}.
 */
final class ReceiveRing {
    private final @Nullable Chunk[] buffers;
    private int oldest;
    private int outstanding;

    /** How many slots have a buffer. */
    private int held;

    ReceiveRing(int depth) {
        buffers = new Chunk[depth];
    }

    int outstanding() {
        return outstanding;
    }

    /** Releases the buffers that earlier receives left in the {@code count} slots that are posted next. */
    void releaseNext(int count) {
        assert outstanding + count <= buffers.length;
        for (int i = count - 1; i >= 0 && held > outstanding; i--) {
            release(slotAfter(outstanding + i));
        }
    }

    boolean areAll(int capacity) {
        for (Chunk buffer : buffers) {
            if (buffer == null || buffer.capacity() != capacity) {
                return false;
            }
        }
        return true;
    }

    /** Records a receive into {@code buffer}, which replaces and releases the buffer that the slot had. */
    void add(Chunk buffer) {
        int slot = slotAfter(outstanding);
        buffer.retain();
        release(slot);
        buffers[slot] = buffer;
        held++;
        outstanding++;
    }

    /** Records {@code count} receives that reuse the buffers already in their slots. */
    void addAgain(int count) {
        outstanding += count;
        assert outstanding <= buffers.length;
    }

    /** Completes the oldest receive and returns its buffer, which stays in its slot. */
    Chunk completed() {
        Chunk done = buffers[oldest];
        oldest = oldest + 1 < buffers.length ? oldest + 1 : 0;
        outstanding--;
        return Objects.requireNonNull(done);
    }

    /** Like {@link #completed}, but empties the slot and passes its reference to the caller. */
    Chunk takeCompleted() {
        int slot = oldest;
        Chunk done = completed();
        buffers[slot] = null;
        held--;
        return done;
    }

    /** Releases every buffer. The device must no longer access them. */
    void clear() {
        for (int i = 0; i < buffers.length; i++) {
            release(i);
        }
        outstanding = 0;
    }

    private void release(int slot) {
        Chunk buffer = buffers[slot];
        buffers[slot] = null;
        if (buffer != null) {
            held--;
            buffer.release();
        }
    }

    private int slotAfter(int count) {
        return oldest + count < buffers.length ? oldest + count : oldest + count - buffers.length;
    }
}
