package dev.hawser.internal.stream;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Joins a message that spans frames. Its memory grows with what has really arrived, so that announcing a large message
 * costs the peer as much as it costs this end.
 */
final class Assembly {
    private static final int FIRST_BYTES = 1 << 20;
    private static final int GROWTH = 8;

    private final Pool pool;
    private MemorySegment memory = MemorySegment.NULL;
    private @Nullable Chunk chunk;
    private byte @Nullable [] array;
    private boolean pooled;
    private int size;
    private int filled;
    private int tag;

    Assembly(Pool pool) {
        this.pool = pool;
    }

    boolean isActive() {
        return filled < size;
    }

    /** A message that a handler will see in place is joined in a pooled buffer, and any other in its own array. */
    void begin(int messageSize, int recordTag, boolean inPlace) {
        size = messageSize;
        tag = recordTag;
        pooled = inPlace;
    }

    /** Returns whether the message is now whole. */
    boolean add(MemorySegment source, long at, int bytes) throws Violation, FabricException {
        if (bytes > size - filled) {
            throw new Violation("a frame runs " + (bytes - size + filled) + " bytes past the end of its message");
        }
        if (filled + bytes > memory.byteSize()) {
            grow((int) Math.min(size, Math.max(FIRST_BYTES, GROWTH * (long) filled)));
        }
        MemorySegment.copy(source, at, memory, filled, bytes);
        filled += bytes;
        return filled == size;
    }

    void deliverTo(Inbox inbox) {
        try {
            inbox.deliver(memory, 0, size, tag, array);
        } finally {
            clear();
        }
    }

    void clear() {
        if (chunk != null) {
            chunk.release();
        }
        chunk = null;
        array = null;
        memory = MemorySegment.NULL;
        size = 0;
        filled = 0;
    }

    private void grow(int bytes) throws FabricException {
        Chunk oldChunk = chunk;
        MemorySegment old = memory;
        if (pooled) {
            chunk = pool.take(bytes);
            memory = chunk.memory();
        } else {
            array = new byte[bytes];
            memory = MemorySegment.ofArray(array);
        }
        MemorySegment.copy(old, 0, memory, 0, filled);
        if (oldChunk != null) {
            oldChunk.release();
        }
    }
}
