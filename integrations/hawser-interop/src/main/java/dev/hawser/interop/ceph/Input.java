package dev.hawser.interop.ceph;

import dev.hawser.HawserException;
import dev.hawser.spi.verbs.Waits;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * The bytes that have arrived and are not yet read. They are copied to the heap, so they outlive the queue
 * pair. Thread-safe.
 */
final class Input {
    /** Charged to the window for each received SEND, on top of its length, so that tiny SENDs are bounded too. */
    private static final int OVERHEAD = 64;

    private final Queue<ByteBuffer> unread = new ArrayDeque<>();
    private final long window;
    private final Runnable onRoom;
    private long cost;
    private boolean ended;
    private @Nullable HawserException failure;

    Input(long window, Runnable onRoom) {
        this.window = window;
        this.onRoom = onRoom;
    }

    synchronized int read(ByteBuffer into, long timeoutNs) throws HawserException, InterruptedException {
        if (into.isReadOnly()) {
            throw new IllegalArgumentException("the buffer is read-only");
        }
        int count = take(into);
        for (long leftNs = timeoutNs; count == 0 && leftNs > 0 && into.hasRemaining(); count = take(into)) {
            leftNs = Monitors.await(this, "read", leftNs);
        }
        return count;
    }

    synchronized void add(MemorySegment bytes) {
        if (!ended) {
            unread.add(ByteBuffer.wrap(bytes.toArray(ValueLayout.JAVA_BYTE)));
            cost += bytes.byteSize() + OVERHEAD;
            notifyAll();
        }
    }

    synchronized boolean hasRoom() {
        return cost < window;
    }

    /** Marks the end of input. {@code error} is null if the peer closed in good order. */
    synchronized void end(@Nullable HawserException error) {
        if (!ended) {
            ended = true;
            failure = error;
            notifyAll();
        }
    }

    /** Discards the unread bytes, and makes further reads fail with the reason. */
    synchronized void shut(HawserException reason) {
        ended = true;
        failure = reason;
        unread.clear();
        cost = 0;
        notifyAll();
    }

    private int take(ByteBuffer into) throws HawserException {
        if (unread.isEmpty() && failure != null) {
            throw Waits.during("read", failure);
        }
        if (unread.isEmpty()) {
            return ended ? -1 : 0;
        }
        boolean wasFull = !hasRoom();
        int start = into.position();
        for (ByteBuffer oldest; into.hasRemaining() && (oldest = unread.peek()) != null; ) {
            int count = Math.min(into.remaining(), oldest.remaining());
            into.put(oldest.slice(oldest.position(), count));
            if (!oldest.position(oldest.position() + count).hasRemaining()) {
                cost -= unread.remove().capacity() + OVERHEAD;
            }
        }
        if (wasFull && hasRoom()) {
            onRoom.run();
        }
        return into.position() - start;
    }
}
