package dev.hawser.internal.memory;

import dev.hawser.internal.wire.Bytes;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * One buffer of a pool, or a range of a region that is being sent in place. It goes back when its last reference is released. Any thread may hold one.
 */
public final class Chunk {
    /** What a chunk is part of. */
    public sealed interface Source permits Slab, RegionUse {
        /** The last reference has been released. */
        void takeBack(Chunk chunk);
    }

    /** A chunk's stay in a region, which the caller has entered. */
    public record RegionUse(RegionState regionState, Runnable over) implements Source {
        @Override
        public void takeBack(Chunk chunk) {
            over.run();
        }
    }

    public static final int SHORT_COPY = 104;

    private final Source home;
    private final MemorySegment memory;
    private final long homeOffset;
    private final int capacity;

    private final long base;

    private final boolean inRegion;
    private final AtomicInteger references = new AtomicInteger();
    private @Nullable Object attachment;

    // The chunk's place in its free list, and that of the next free one.
    int index;
    int nextFree;

    /** Whether a trim in progress has taken it off the free list. */
    boolean setAside;

    Chunk(Source home, MemorySegment memory, long homeOffset, boolean unchecked) {
        this.base = unchecked ? memory.address() : 0;
        this.home = home;
        this.inRegion = home instanceof RegionUse;
        this.memory = memory;
        this.homeOffset = homeOffset;
        this.capacity = (int) memory.byteSize();
    }

    /** Returns a chunk with one reference. {@code over} runs when the last is released, and must not reenter. */
    public static Chunk in(RegionView view, Runnable over) {
        Chunk chunk = new Chunk(new RegionUse(view.regionState(), over), view.segment(), view.offset(), false);
        chunk.references.set(1);
        return chunk;
    }

    public MemorySegment memory() {
        return memory;
    }

    /** Reads a word. This and the next three may check nothing about the chunk: the caller holds a reference, and no peer chooses the offset. */
    public long word(int offset) {
        assert offset >= 0 && offset + Long.BYTES <= capacity;
        return base != 0 ? Unchecked.get(base + offset) : memory.get(Bytes.LONG, offset);
    }

    public void setWord(int offset, long value) {
        assert offset >= 0 && offset + Long.BYTES <= capacity;
        if (base != 0) {
            Unchecked.set(base + offset, value);
        } else {
            memory.set(Bytes.LONG, offset, value);
        }
    }

    public void copyIn(MemorySegment source, long sourceOffset, int offset, int length) {
        assert offset >= 0 && offset + length <= capacity;
        if (base != 0) {
            Unchecked.copy(source, sourceOffset, base + offset, length);
        } else {
            MemorySegment.copy(source, sourceOffset, memory, offset, length);
        }
    }

    /** Copies at most {@link #SHORT_COPY} bytes to a place with room for that many. The source must have 40 more. */
    public void copyShort(int offset, Chunk to, int toOffset, int length) {
        assert offset >= 0
                && length <= SHORT_COPY
                && offset + length + 40 <= capacity
                && toOffset + SHORT_COPY <= to.capacity;
        if (base != 0 && to.base != 0) {
            Unchecked.copyShort(base + offset, to.base + toOffset, length);
        } else {
            MemorySegment.copy(memory, offset, to.memory, toOffset, length);
        }
    }

    /** Returns its address for {@link Unchecked}, or 0 if it has to be reached through its segment. */
    public long base() {
        return base;
    }

    public int capacity() {
        return capacity;
    }

    public Source home() {
        return home;
    }

    /** Returns whether the application is waiting to have this memory back. */
    public boolean isInRegion() {
        return inRegion;
    }

    /** Returns the device's address of the byte at {@code offset}, given the mapping of this chunk's home there. */
    public long address(Mapping mapping, int offset) {
        return mapping.address() + homeOffset + offset;
    }

    /** Returns what a user of the pool keeps with this chunk, so as not to allocate it each time. */
    public @Nullable Object attachment() {
        return attachment;
    }

    public void attach(Object value) {
        attachment = value;
    }

    /** Returns whether there is more than one reference. */
    public boolean isShared() {
        return references.get() > 1;
    }

    public void retain() {
        int count = references.incrementAndGet();
        assert count > 1 : "a free buffer was retained";
    }

    public void release() {
        int left = references.decrementAndGet();
        if (left == 0) {
            home.takeBack(this);
        } else if (left < 0) {
            throw new IllegalStateException("a buffer was released twice");
        }
    }

    void taken() {
        references.setPlain(1);
        ((Slab) home).touch();
    }
}
