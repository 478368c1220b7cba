package dev.hawser.internal.memory;

import dev.hawser.internal.wire.Bytes;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * One buffer of a pool, or a range of a region that is being sent in place. It is reference counted, and returns to its
 * {@link Source} when the last reference is released. Any thread may hold a reference.
 */
public final class Chunk {
    /** What a chunk is part of. */
    public sealed interface Source permits Slab, RegionUse {
        /** The last reference has been released. */
        void takeBack(Chunk chunk);
    }

    /**
     * The source of a chunk that lies in a region. The chunk's creator has called {@link RegionState#enter}, and
     * {@code over} runs when the last reference is released.
     */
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

    // The chunk's index in its free list's table, and the index of the next free chunk.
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

    /**
     * Returns a chunk over {@code view}, with one reference. {@code over} runs inside the call that releases the last
     * reference, so it must not call back into the code that releases.
     */
    public static Chunk in(RegionView view, Runnable over) {
        Chunk chunk = new Chunk(new RegionUse(view.regionState(), over), view.segment(), view.offset(), false);
        chunk.references.set(1);
        return chunk;
    }

    /** Returns a part of this chunk as a chunk of its own, with one reference that must never be released. The caller keeps this chunk for as long as the part is used. */
    public Chunk part(int offset, int length) {
        Chunk part = new Chunk(home, memory.asSlice(offset, length), homeOffset + offset, base != 0);
        part.references.set(1);
        return part;
    }

    public MemorySegment memory() {
        return memory;
    }

    /**
     * Reads eight bytes. This method, {@link #setWord}, {@link #copyIn} and {@link #copyShort} may skip the checks of
     * the chunk's bounds and liveness. The caller must hold a reference, and must not let a peer choose the offset.
     */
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

    /**
     * Copies {@code length} bytes, at most {@link #SHORT_COPY}, and possibly some beyond them. So the destination must
     * have room for {@code SHORT_COPY} bytes, and this chunk must extend 40 bytes past the range.
     */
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

    /** Returns the chunk's address for {@link Unchecked}, or 0 if it must be accessed through its segment. */
    public long base() {
        return base;
    }

    public int capacity() {
        return capacity;
    }

    /** Returns where the chunk begins in its slab or region. */
    public long homeOffset() {
        return homeOffset;
    }

    public Source home() {
        return home;
    }

    /**
     * Returns whether the chunk lies in an application's region, so that the application is waiting for its release.
     */
    public boolean isInRegion() {
        return inRegion;
    }

    /**
     * Returns the device's address of the byte at {@code offset}. {@code mapping} is the registration of the chunk's
     * slab or region on that device.
     */
    public long address(Mapping mapping, int offset) {
        return mapping.address() + homeOffset + offset;
    }

    /**
     * Returns the object that a user of the pool has attached, to avoid allocating one each time it takes this chunk.
     */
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
