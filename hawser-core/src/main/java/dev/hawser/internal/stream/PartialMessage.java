package dev.hawser.internal.stream;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.wire.Records;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** A message that is being joined from several frames. It takes no more memory than its log's grant covers. On the loop. */
final class PartialMessage {
    private final Pool pool;
    private MemorySegment memory = MemorySegment.NULL;
    private @Nullable Chunk chunk;
    private byte @Nullable [] array;
    private boolean active;
    private boolean pooled;
    private long header;
    private long start;
    private long end;

    PartialMessage(Pool pool) {
        this.pool = pool;
    }

    boolean isActive() {
        return active;
    }

    long start() {
        return start;
    }

    long end() {
        return end;
    }

    int size() {
        return Records.size(header);
    }

    /** A message that a handler will see in place is joined in a pooled buffer, and any other in its own array. */
    void begin(long position, long recordHeader, boolean inPlace) {
        active = true;
        header = recordHeader;
        start = position;
        end = position + Records.lengthOf(recordHeader);
        pooled = inPlace;
    }

    /** Adds the bytes of the log at {@code position}, which may end with padding. */
    void add(MemorySegment source, long at, int length, long position, long granted) throws FabricException {
        long filled = position - start - Records.HEADER;
        long bytes = Math.min(length, size() - filled);
        if (bytes > 0) {
            if (filled + bytes > memory.byteSize()) {
                grow((int) Math.min(size(), granted - start - Records.HEADER), filled);
            }
            MemorySegment.copy(source, at, memory, filled, bytes);
        }
    }

    void deliverTo(ReceiveLog.Sink sink) throws Violation {
        try {
            sink.deliver(memory, 0, size(), Records.tagOf(header), array);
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
        active = false;
    }

    private void grow(int bytes, long filled) throws FabricException {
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
