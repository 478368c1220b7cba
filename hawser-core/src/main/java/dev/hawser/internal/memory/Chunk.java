package dev.hawser.internal.memory;

import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * One buffer of a pool. It goes back when its last reference is released. References are counted without atomics: a
 * chunk belongs to one thread at a time, and only the loop ever holds more than one.
 */
public final class Chunk {
    private final Slab slab;
    private final MemorySegment memory;
    private final int slabOffset;
    private final int capacity;
    private int references;
    private @Nullable Object attachment;

    // The chunk's place in its free list, and that of the next free one.
    int index;
    int nextFree;

    /** Whether a trim in progress has taken it off the free list. */
    boolean setAside;

    Chunk(Slab slab, MemorySegment memory, int slabOffset) {
        this.slab = slab;
        this.memory = memory;
        this.slabOffset = slabOffset;
        this.capacity = (int) memory.byteSize();
    }

    public MemorySegment memory() {
        return memory;
    }

    public int capacity() {
        return capacity;
    }

    public Slab slab() {
        return slab;
    }

    /** Returns the device's address of the byte at {@code offset}, given this chunk's slab's pin on that device. */
    public long address(Pin pin, int offset) {
        return pin.address() + slabOffset + offset;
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
        return references > 1;
    }

    public void retain() {
        references++;
    }

    public void release() {
        if (--references == 0) {
            slab.freeList().push(this);
        } else if (references < 0) {
            throw new IllegalStateException("a buffer was released twice");
        }
    }

    void taken() {
        references = 1;
        slab.touch();
    }
}
