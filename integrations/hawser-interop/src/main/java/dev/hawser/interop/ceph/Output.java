package dev.hawser.interop.ceph;

import dev.hawser.HawserException;
import dev.hawser.spi.verbs.Waits;
import dev.hawser.spi.verbs.WireBuffer;
import dev.hawser.spi.verbs.WireQueuePair;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The pinned buffers that writers fill and the device sends. Successive writes append to the same buffer until it is
 * full or the loop posts it. Thread-safe.
 */
final class Output {
    private static final class Buffer {
        final WireBuffer chunk;
        int length;

        Buffer(WireBuffer chunk) {
            this.chunk = chunk;
        }
    }

    private final Deque<Buffer> free = new ArrayDeque<>();
    private final Deque<Buffer> filled = new ArrayDeque<>();
    private final Deque<Buffer> posted = new ArrayDeque<>();
    private final int bufferBytes;
    private final Runnable onFilled;
    private @Nullable HawserException refusal;

    Output(int bufferBytes, Runnable onFilled) {
        this.bufferBytes = bufferBytes;
        this.onFilled = onFilled;
    }

    synchronized int write(ByteBuffer from, long timeoutNs) throws HawserException, InterruptedException {
        int start = from.position();
        fill(from);
        for (long leftNs = timeoutNs; leftNs > 0 && from.hasRemaining(); fill(from)) {
            leftNs = Monitors.await(this, "write", leftNs);
        }
        return from.position() - start;
    }

    /** Refuses further writes, with the first reason that was given. */
    synchronized void shut(HawserException reason) {
        refusal = Objects.requireNonNullElse(refusal, reason);
        notifyAll();
    }

    /**
     * Adds a free buffer, and takes over the caller's reference to it. This and the methods below, except
     * {@link #fill}, run on the loop.
     */
    synchronized void add(WireBuffer chunk) {
        free.add(new Buffer(chunk));
    }

    synchronized void stage(WireQueuePair queuePair) {
        while (!filled.isEmpty() && queuePair.canSend()) {
            posted.add(filled.removeFirst());
            queuePair.stageSend(posted.getLast().chunk, 0, posted.getLast().length);
        }
    }

    /**
     * Frees the buffer of the oldest SEND, which has completed, and returns its length. Returns 0 if no buffer is
     * posted, as for the empty SEND that signals a close.
     */
    synchronized int confirm() {
        Buffer done = posted.poll();
        if (done == null) {
            return 0;
        }
        int length = done.length;
        done.length = 0;
        free.add(done);
        notifyAll();
        return length;
    }

    synchronized boolean isConfirmed() {
        return filled.isEmpty() && posted.isEmpty();
    }

    /**
     * Releases the buffers, after {@link #shut}. The queue pair holds its own references to those that the device may
     * still read.
     */
    synchronized void release() {
        for (Deque<Buffer> buffers : List.of(free, filled, posted)) {
            buffers.forEach(buffer -> buffer.chunk.release());
            buffers.clear();
        }
    }

    private void fill(ByteBuffer from) throws HawserException {
        if (refusal != null) {
            throw Waits.during("write", refusal);
        }
        while (from.hasRemaining()) {
            boolean appending = !filled.isEmpty() && filled.getLast().length < bufferBytes;
            Buffer buffer = appending ? filled.getLast() : free.peek();
            if (buffer == null) {
                return;
            }
            int count = Math.min(from.remaining(), bufferBytes - buffer.length);
            // Copy before queueing the buffer. If the copy threw, an empty buffer would be left in the queue, and an
            // empty SEND signals a close.
            MemorySegment.copy(MemorySegment.ofBuffer(from), 0, buffer.chunk.memory(), buffer.length, count);
            from.position(from.position() + count);
            buffer.length += count;
            if (!appending) {
                filled.add(free.remove());
            }
            onFilled.run();
        }
    }
}
