package dev.hawser.internal.rdma;

import dev.hawser.internal.memory.Chunk;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The buffers of a queue pair's receives, in the order in which they complete. It moves in step with the handle's ring of requests. */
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

    /** Returns the buffer that is still in the place which is posted next. */
    Chunk next() {
        return Objects.requireNonNull(buffers[nextPlace()]);
    }

    /** Counts a receive into another buffer than its place had. */
    void add(Chunk buffer) {
        Chunk old = buffers[nextPlace()];
        buffer.retain();
        buffers[nextPlace()] = buffer;
        outstanding++;
        if (old != null) {
            old.release();
        }
    }

    /** Counts receives into the buffers that their places still have. */
    void addAgain(int count) {
        outstanding += count;
        assert outstanding <= buffers.length;
    }

    /** Returns the buffer of the receive that has completed, which stays in its place. */
    Chunk completed() {
        Chunk done = buffers[oldest];
        oldest = oldest + 1 < buffers.length ? oldest + 1 : 0;
        outstanding--;
        return Objects.requireNonNull(done);
    }

    /** Like {@link #completed}, but hands the place's reference to the caller. */
    Chunk takeCompleted() {
        int place = oldest;
        Chunk done = completed();
        buffers[place] = null;
        return done;
    }

    /** The device has let go of every buffer. */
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

    private int nextPlace() {
        return (oldest + outstanding) % buffers.length;
    }
}
