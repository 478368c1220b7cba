package dev.hawser.internal.memory;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Memory;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.owner.Owner;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Buffers in sizes that double from 4 KiB, each with extra room for headers. */
public final class Pool extends Owner {
    /** Prepares a new slab before its chunks are used, or refuses it by throwing. */
    public interface Preparer {
        void prepare(Slab slab) throws FabricException;
    }

    /** Supplies the memory of new slabs, on any thread. */
    public interface Allocator {
        Memory allocate(long bytes) throws FabricException;
    }

    private static final int HEADROOM = 256;
    private static final int PAGE = 4096;
    private static final int SIZES = 19;
    private static final int SLAB_BYTES = 512 * 1024;
    private static final int MAX_CHUNKS_PER_SLAB = 32;

    public static final int SMALL = PAGE + HEADROOM;
    public static final int LARGE = 64 * 1024 + HEADROOM;

    private static final Preparer AS_IS = _ -> {};

    private final FreeList[] freeLists = new FreeList[SIZES];
    private final AtomicLong allocated = new AtomicLong();
    private final boolean huge;
    private int headroom = HEADROOM;
    private int maxChunksPerSlab = MAX_CHUNKS_PER_SLAB;
    private final Allocator allocator;
    private final Runnable onGrowth;
    private volatile int numaNode = -1;

    /** {@code onGrowth} runs on whichever thread made the pool grow. */
    public Pool(Loop loop, boolean hugePages, Runnable onGrowth) {
        super(loop, "pool");
        this.huge = hugePages;
        this.allocator = bytes -> hugePages
                ? loop.fabric().allocateHuge(bytes, numaNode)
                : loop.fabric().allocate(bytes);
        this.onGrowth = onGrowth;
        Arrays.setAll(freeLists, _ -> new FreeList());
    }

    /** Creates a pool whose memory comes from {@code allocator}. {@code kind} is its name in the ledger. */
    public Pool(Loop loop, String kind, Allocator allocator, Runnable onGrowth) {
        super(loop, kind);
        this.huge = false;
        this.allocator = allocator;
        this.onGrowth = onGrowth;
        Arrays.setAll(freeLists, _ -> new FreeList());
    }

    /** Returns a pool whose sizes are exact powers of two, in small slabs, for buffers that are held for long. */
    public static Pool exact(Loop loop, Runnable onGrowth) {
        Pool pool = new Pool(loop, false, onGrowth);
        pool.headroom = 0;
        pool.maxChunksPerSlab = MAX_CHUNKS_PER_SLAB / 4;
        return pool;
    }

    /** Returns the size of the chunk that {@link #take} gives for {@code bytes}. */
    public static int capacityFor(int bytes) {
        return (PAGE << sizeIndex(bytes)) + HEADROOM;
    }

    /** Returns the size of all its slabs, free or not. */
    public long bytes() {
        return allocated.get();
    }

    /** Returns the size of the slab that growing for {@code bytes} would allocate. */
    public long slabBytes(int bytes) {
        int sizeClass = sizeIndex(bytes);
        if (huge) {
            return Math.ceilDiv(capacity(sizeClass), (long) Fabric.HUGE_PAGE) * Fabric.HUGE_PAGE;
        }
        return Math.ceilDiv((long) capacity(sizeClass) * chunksPerSlab(sizeClass), PAGE) * PAGE;
    }

    /** Sets the NUMA node for future slabs of huge pages. A negative number means any node. */
    public void placeOn(int node) {
        numaNode = node;
    }

    /** Returns a free chunk of at least {@code bytes}, with one reference, or null. */
    public @Nullable Chunk poll(int bytes) {
        Chunk chunk = freeLists[sizeIndex(bytes)].pop();
        if (chunk != null) {
            chunk.taken();
        }
        return chunk;
    }

    /** Returns a chunk of at least {@code bytes}, with one reference, growing if none is free. */
    public Chunk take(int bytes) throws FabricException {
        return take(bytes, AS_IS);
    }

    /** Like {@link #take(int)}; a new slab that {@code preparer} refuses is closed again. */
    public Chunk take(int bytes, Preparer preparer) throws FabricException {
        Chunk chunk = poll(bytes);
        return chunk != null ? chunk : grow(bytes, preparer);
    }

    /** Frees the slabs that went unused since the last call. Returns whether the next call may free more. */
    public boolean trim() {
        boolean active = false;
        for (FreeList freeList : freeLists) {
            active |= freeList.trim();
        }
        return active;
    }

    private Chunk grow(int bytes, Preparer preparer) throws FabricException {
        int sizeClass = sizeIndex(bytes);
        FreeList freeList = freeLists[sizeClass];
        synchronized (freeList) {
            Chunk chunk = poll(bytes);
            if (chunk == null) {
                chunk = freeList.add(newSlab(freeList, sizeClass, preparer));
                chunk.taken();
                onGrowth.run();
            }
            return chunk;
        }
    }

    private Slab newSlab(FreeList freeList, int sizeClass, Preparer preparer) throws FabricException {
        long bytes = slabBytes(capacity(sizeClass));
        Memory memory = allocator.allocate(bytes);
        Slab slab;
        try {
            slab = new Slab(
                    loop(),
                    freeList,
                    memory,
                    capacity(sizeClass),
                    huge ? (int) (bytes / capacity(sizeClass)) : chunksPerSlab(sizeClass));
            if (!tryAdopt(slab)) {
                throw new FabricException("allocate a buffer", Errno.EBUSY, "the node is closed");
            }
        } catch (Throwable e) {
            memory.close();
            throw e;
        }
        allocated.addAndGet(bytes);
        slab.whenClosed(() -> allocated.addAndGet(-bytes));
        try {
            preparer.prepare(slab);
            return slab;
        } catch (Throwable e) {
            slab.close();
            throw e;
        }
    }

    private static int sizeIndex(int bytes) {
        return bytes <= SMALL ? 0 : Integer.SIZE - Integer.numberOfLeadingZeros((bytes - HEADROOM - 1) / PAGE);
    }

    private int capacity(int sizeClass) {
        return (PAGE << sizeClass) + headroom;
    }

    private int chunksPerSlab(int sizeClass) {
        return Math.clamp(SLAB_BYTES / (PAGE << sizeClass), 1, maxChunksPerSlab);
    }
}
