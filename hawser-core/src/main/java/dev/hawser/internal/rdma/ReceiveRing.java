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

    ReceiveRing(int depth) {
        buffers = new Chunk[depth];
    }

    int outstanding() {
        return outstanding;
    }

    /** Returns the buffer that an earlier receive left in the slot that is posted next. */
    Chunk next() {
        return Objects.requireNonNull(buffers[nextSlot()]);
    }

    /** Records a receive into {@code buffer}, which replaces and releases the buffer that the slot had. */
    void add(Chunk buffer) {
        Chunk old = buffers[nextSlot()];
        buffer.retain();
        buffers[nextSlot()] = buffer;
        outstanding++;
        if (old != null) {
            old.release();
        }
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
        return done;
    }

    /** Releases every buffer. The device must no longer access them. */
    void clear() {
        for (int i = 0; i < buffers.length; i++) {
            Chunk buffer = buffers[i];
            buffers[i] = null;
            if (buffer != null) {
                buffer.release();
            }
        }
        outstanding = 0;
    }

    private int nextSlot() {
        return (oldest + outstanding) % buffers.length;
    }
}
