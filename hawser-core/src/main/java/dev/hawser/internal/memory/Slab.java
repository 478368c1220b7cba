package dev.hawser.internal.memory;

import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Handle;
import dev.hawser.internal.fabric.Memory;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.owner.DeferredCloser;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.text.Units;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One allocation, cut into chunks of one size. It is the unit of pinning and of trimming. */
public final class Slab extends Owner implements Chunk.Source {
    private final FreeList freeList;
    private final Memory memory;
    private final List<Chunk> chunks = new ArrayList<>();
    private final List<SlabRegistration> pins = new ArrayList<>(1);

    /** Instead of {@link #pins}, for a slab that is too large to pin on the loop. */
    private final List<RegionRegistration> slowPins = new ArrayList<>(0);

    private @Nullable SlabRegistration lastFound;
    private Handle freeing;

    /** Whether a chunk was taken since the last trim. It is only a hint, so it need not be volatile. */
    private boolean touched = true;

    Slab(Loop loop, FreeList freeList, Memory memory, int chunkBytes, int count) {
        super(loop, "slab");
        this.freeList = freeList;
        this.memory = memory;
        this.freeing = memory;
        for (int i = 0; i < count; i++) {
            chunks.add(new Chunk(
                    this,
                    memory.segment().asSlice((long) i * chunkBytes, chunkBytes),
                    (long) i * chunkBytes,
                    memory.allowsUnchecked()));
        }
    }

    public long bytes() {
        return memory.segment().byteSize();
    }

    /** Returns this slab's registration in a protection domain, if it has one. */
    @SuppressWarnings("ReferenceEquality") // Domains are compared by identity.
    public @Nullable SlabRegistration pinIn(Domain domain) {
        SlabRegistration last = lastFound;
        if (last != null && last.domain() == domain) {
            return last;
        }
        for (int i = 0; i < pins.size(); i++) {
            if (pins.get(i).domain() == domain) {
                lastFound = pins.get(i);
                return lastFound;
            }
        }
        return null;
    }

    /**
     * Returns this slab's registration in a domain, which another thread may still be making. Starts one if there is none and the budget allows, and otherwise returns null.
     */
    public @Nullable RegionRegistration slowPinIn(Domain domain) {
        for (int i = 0; i < slowPins.size(); i++) {
            if (slowPins.get(i).domain().equals(domain) && slowPins.get(i).isOpen()) {
                return slowPins.get(i);
            }
        }
        RegionRegistration created = domain.mayPin(bytes(), PinBudget.Need.ZERO_COPY)
                ? domain.register(segment(), AccessFlags.LOCAL_WRITE, domain::pausePinning)
                : null;
        if (created != null) {
            slowPins.add(created);
            created.whenClosed(() -> {
                slowPins.remove(created);
                advance();
            });
        }
        return created;
    }

    public Memory memory() {
        return memory;
    }

    MemorySegment segment() {
        return memory.segment();
    }

    @Override
    public void takeBack(Chunk chunk) {
        freeList.push(chunk);
    }

    List<Chunk> chunks() {
        return chunks;
    }

    void pinned(SlabRegistration pin) {
        pins.add(pin);
    }

    void unpinned(SlabRegistration pin) {
        pins.remove(pin);
        lastFound = null;
    }

    /**
     * Makes the slab free its memory through {@code closer}, so that the memory stays while a blocked thread has a hold
     * on that closer.
     */
    void closeThrough(DeferredCloser closer) {
        Handle before = freeing;
        freeing = () -> closer.close(before);
    }

    void touch() {
        touched = true;
    }

    /** Returns whether a chunk was taken since the last call. */
    boolean takeTouched() {
        boolean was = touched;
        touched = false;
        return was;
    }

    @Override
    protected void stop() {
        List.copyOf(pins).forEach(SlabRegistration::close);
        // A direct close could finish this one's from inside this method.
        slowPins.forEach(pin -> loop().execute(pin::close));
    }

    @Override
    protected boolean settled() {
        return slowPins.isEmpty();
    }

    @Override
    protected void release() throws FabricException {
        freeing.close();
    }

    @Override
    protected String detail() {
        return chunks.size() + " buffers of " + Units.size(chunks.getFirst().capacity());
    }
}
