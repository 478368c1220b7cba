package dev.hawser.internal.stream;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.path.MessageBuffer;
import dev.hawser.internal.wire.Records;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * A message that is being joined from several frames. Its buffer is sized for the part that the log has granted, and
 * grows with the grant. Runs on the loop.
 */
final class PartialMessage implements MessageBuffer {
    private final Pool pool;
    private final MessageSink sink;
    private MemorySegment memory = MemorySegment.NULL;
    private @Nullable Chunk chunk;
    private byte @Nullable [] array;
    private boolean active;
    private boolean inPlace;
    private long header;
    private long start;
    private long end;

    PartialMessage(Pool pool, MessageSink sink) {
        this.sink = sink;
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

    /** A message that a handler will see in place is joined in its memory or a pooled buffer, and any other in its own array. */
    void begin(long position, long recordHeader, boolean seenInPlace) {
        active = true;
        header = recordHeader;
        start = position;
        end = position + Records.lengthOf(recordHeader);
        inPlace = seenInPlace;
    }

    /** Adds the next bytes of the log, which may end with padding. Returns whether the buffer grew for them. */
    @SuppressWarnings("ReferenceEquality")
    boolean add(MemorySegment source, long at, int length, long position, long granted) throws FabricException {
        long offset = offsetOf(position);
        long bytes = Math.min(length, size() - offset);
        if (bytes <= 0 || source == memory) {
            return false;
        }
        boolean grows = offset + bytes > memory.byteSize();
        if (grows) {
            grow((int) Math.min(size(), offsetOf(granted)));
        }
        MemorySegment.copy(source, at, memory, offset, bytes);
        return grows;
    }

    /** Stores bytes that arrived out of order if they lie wholly within the buffer, and returns whether they do. */
    boolean place(MemorySegment bytes, long position) {
        long offset = offsetOf(position);
        if (!active || offset < 0 || offset + bytes.byteSize() > Math.min(size(), memory.byteSize())) {
            return false;
        }
        MemorySegment.copy(bytes, 0, memory, offset, bytes.byteSize());
        return true;
    }

    /** Returns whether it has a buffer, and that is not an array of its own. */
    boolean isOffHeap() {
        return chunk != null || (memory.isNative() && memory.byteSize() > 0);
    }

    @Override
    public MemorySegment memory() {
        return memory;
    }

    @Override
    public int roomFrom(long position) {
        return (int) Math.max(0, Math.min(size(), memory.byteSize()) - offsetOf(position));
    }

    @Override
    public long offsetOf(long position) {
        return position - start - Records.HEADER;
    }

    void deliver() throws Violation {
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

    private void grow(int bytes) throws FabricException {
        Chunk oldChunk = chunk;
        MemorySegment old = memory;
        MemorySegment handlers = inPlace && bytes == size() ? sink.bufferFor(bytes, Records.tagOf(header)) : null;
        if (handlers != null) {
            chunk = null;
            memory = handlers;
        } else if (inPlace) {
            chunk = pool.take(bytes);
            memory = chunk.memory();
        } else {
            array = new byte[bytes];
            memory = MemorySegment.ofArray(array);
        }
        MemorySegment.copy(old, 0, memory, 0, old.byteSize());
        if (oldChunk != null) {
            oldChunk.release();
        }
    }
}
