package dev.hawser.internal.memory;

import dev.hawser.HawserException;
import dev.hawser.Region;
import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Handle;
import dev.hawser.internal.fabric.Memory;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.owner.Evictable;
import dev.hawser.internal.owner.Held;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Units;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The whole of a {@link Region}, which any loop may use. Closing it ends its exposures, waits for its last use, and has
 * each device let go, in that order; only then is the memory freed, or its arena released.
 */
public final class Area extends Owner implements Evictable {
    private static final long SHUT = Long.MIN_VALUE;

    private final MemorySegment memory;
    private final long closeTimeoutNs;

    /** The transfers, sends and exposures that use it, and a bit that refuses further ones. */
    private final AtomicLong uses = new AtomicLong();

    private final Set<Owner> exposures = new LinkedHashSet<>();
    private volatile List<Registration> registrations = List.of();

    /** Or else each frame of a region that is too large to pin would ask again. */
    private volatile long refusedUntilNs = Long.MIN_VALUE;

    private Area(Loop loop, MemorySegment memory, long closeTimeoutNs) {
        super(loop, "region");
        this.memory = memory;
        this.closeTimeoutNs = closeTimeoutNs;
    }

    /** Allocates a region under {@code parent}, from any thread. */
    public static Region allocate(Owner parent, long bytes, long closeTimeoutNs) throws HawserException {
        if (bytes <= 0) {
            throw new IllegalArgumentException("a region needs at least one byte, not " + bytes);
        }
        try {
            Held<Memory> block =
                    Held.open(parent, "memory", "", () -> parent.loop().fabric().allocate(bytes));
            return over(parent, block, block.handle().segment().asSlice(0, bytes), closeTimeoutNs);
        } catch (FabricException e) {
            throw failure(parent, "could not allocate a region of " + Units.size(bytes), e);
        }
    }

    /** Makes a region of the application's memory under {@code parent}, from any thread. */
    public static Region register(Owner parent, MemorySegment memory, long closeTimeoutNs) throws HawserException {
        if (!memory.isNative() || memory.byteSize() == 0) {
            throw new IllegalArgumentException("a region needs at least one byte of native memory; the heap moves");
        }
        if (!memory.scope().isAlive()) {
            throw new IllegalArgumentException("this segment's arena is closed");
        }
        if (!memory.isAccessibleBy(Thread.ofVirtual().unstarted(() -> {}))) {
            throw new IllegalArgumentException("the loops cannot use a confined arena's memory: use Arena.ofShared()");
        }
        try {
            Held<Handle> hold = Held.open(
                    parent, "arena-hold", "", () -> parent.loop().fabric().hold(memory));
            return over(parent, hold, memory, closeTimeoutNs);
        } catch (FabricException e) {
            throw failure(parent, "could not register a region", e);
        }
    }

    /** Counts a use, from any thread. Each call that returns is paired with one of {@link #leave}. */
    public void enter() throws HawserException {
        long seen;
        do {
            seen = uses.get();
            if (seen < 0) {
                throw new HawserException.Closed("the region is closed", null);
            }
        } while (!uses.compareAndSet(seen, seen + 1));
    }

    public void leave() {
        if (uses.decrementAndGet() == SHUT) {
            loop().execute(this::advance);
        }
    }

    /** Has an exposure closed with this region. Returns false if either is closing already. */
    public synchronized boolean remember(Owner exposure) {
        return uses.get() >= 0 && exposure.isOpen() && exposures.add(exposure);
    }

    public synchronized void forget(Owner exposure) {
        exposures.remove(exposure);
    }

    /**
     * Returns the registration of the whole region in a domain, which may not be ready yet, or null if it is refused.
     * It allows no remote access. Call it on the domain's loop, during a use.
     */
    @SuppressWarnings("ReferenceEquality") // A domain is its identity.
    public @Nullable Registration registrationIn(Domain domain) {
        List<Registration> known = registrations;
        for (int i = 0; i < known.size(); i++) {
            if (known.get(i).domain() == domain && known.get(i).isOpen()) {
                return known.get(i);
            }
        }
        if (domain.loop().nowNs() < refusedUntilNs) {
            return null;
        }
        int access = (memory.isReadOnly() ? 0 : AccessFlags.LOCAL_WRITE)
                | (domain.hasWindows() ? AccessFlags.WINDOW_BIND : 0);
        Registration created = domain.register(memory, access);
        if (created != null) {
            change(all -> all.add(created));
            created.whenClosed(() -> {
                change(all -> all.remove(created));
                advance();
            });
        } else {
            refusedUntilNs = domain.loop().nowNs() + Domain.PAUSE_NS;
        }
        return created;
    }

    /** From any thread: refuses further uses. */
    void shut() {
        uses.getAndUpdate(seen -> seen | SHUT);
    }

    long closeTimeoutNs() {
        return closeTimeoutNs;
    }

    @Override
    protected void stop() {
        shut();
        List<Owner> lent;
        synchronized (this) {
            lent = List.copyOf(exposures);
        }
        lent.forEach(Owner::close);
    }

    @Override
    protected boolean settled() {
        if (uses.get() != SHUT) {
            return false;
        }
        // Through each loop's queue, so that none of them closes, and comes back here, in the middle of this.
        registrations.forEach(registration -> registration.loop().execute(registration::close));
        return registrations.isEmpty();
    }

    @Override
    protected String detail() {
        return Units.size(memory.byteSize()) + ", " + (uses.get() & ~SHUT) + " uses";
    }

    private synchronized void change(Consumer<List<Registration>> edit) {
        List<Registration> all = new ArrayList<>(registrations);
        edit.accept(all);
        registrations = all;
    }

    private static Region over(Owner parent, Owner keeper, MemorySegment memory, long closeTimeoutNs)
            throws HawserException {
        Area area = new Area(parent.loop(), memory, closeTimeoutNs);
        if (!parent.tryAdopt(area) || !keeper.moveTo(area)) {
            throw new HawserException.Closed("the node is closed", null);
        }
        return new RegionView(area, memory, 0);
    }

    private static HawserException failure(Owner parent, String what, FabricException error) {
        return parent.isOpen() ? Failures.opening(what, error) : new HawserException.Closed("the node is closed", null);
    }
}
