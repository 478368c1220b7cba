package dev.hawser.internal.memory;

import dev.hawser.HawserException;
import dev.hawser.Region;
import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Handle;
import dev.hawser.internal.fabric.Memory;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.owner.Evictable;
import dev.hawser.internal.owner.HandleOwner;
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
 * The state that a {@link Region} and its slices share, which any loop may use. Closing it ends its exposures, waits
 * for its last use, and closes its registrations, in that order. Only then is the memory freed, or its arena released.
 */
public final class RegionState extends Owner implements Evictable {
    /**
     * The most access for which the kernel pins this memory. It refuses to pin a file on ext4 or xfs for writing, and
     * device memory at all.
     */
    private enum Pinnable {
        WRITING,
        READING,
        NOTHING
    }

    private static final long SHUT = Long.MIN_VALUE;

    private final MemorySegment memory;
    private final long closeTimeoutNs;

    /** Counts the transfers, sends and exposures that use the region. The {@link #SHUT} bit refuses further uses. */
    private final AtomicLong uses = new AtomicLong();

    private final Set<Owner> exposures = new LinkedHashSet<>();
    private volatile List<RegionRegistration> registrations = List.of();

    /**
     * After a refusal, no registration of the whole region is tried until this time. Otherwise each frame of a region
     * that is too large to pin would try again.
     */
    private volatile long refusedUntilNs = Long.MIN_VALUE;

    private volatile Pinnable pinnable;

    private RegionState(Loop loop, MemorySegment memory, long closeTimeoutNs) {
        super(loop, "region");
        this.memory = memory;
        this.pinnable = memory.isReadOnly() ? Pinnable.READING : Pinnable.WRITING;
        this.closeTimeoutNs = closeTimeoutNs;
    }

    /** Allocates a region under {@code parent}, from any thread. */
    public static Region allocate(Owner parent, long bytes, long closeTimeoutNs) throws HawserException {
        if (bytes <= 0) {
            throw new IllegalArgumentException("a region needs at least one byte, not " + bytes);
        }
        try {
            HandleOwner<Memory> block = HandleOwner.open(
                    parent, "memory", "", () -> parent.loop().fabric().allocate(bytes));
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
        // Not a virtual thread: creating the first one starts a platform thread, and if that fails, the JVM can never
        // create a virtual thread.
        if (!memory.isAccessibleBy(new Thread(null, null, "never started", 0, false))) {
            throw new IllegalArgumentException("the loops cannot use a confined arena's memory: use Arena.ofShared()");
        }
        try {
            HandleOwner<Handle> hold = HandleOwner.open(
                    parent, "arena-hold", "", () -> parent.loop().fabric().hold(memory));
            return over(parent, hold, memory, closeTimeoutNs);
        } catch (FabricException e) {
            throw failure(parent, "could not register a region", e);
        }
    }

    /** Counts a use, from any thread. Each call that does not throw must be paired with a call of {@link #leave}. */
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

    /** Records an exposure, to be closed when this region closes. Returns false if either is closing already. */
    public synchronized boolean remember(Owner exposure) {
        return uses.get() >= 0 && exposure.isOpen() && exposures.add(exposure);
    }

    public synchronized void forget(Owner exposure) {
        exposures.remove(exposure);
    }

    /**
     * Returns false once it is known that this memory cannot be pinned for writing or, if {@code forWriting} is false,
     * not even for reading.
     */
    public boolean canPin(boolean forWriting) {
        return forWriting ? pinnable == Pinnable.WRITING : pinnable != Pinnable.NOTHING;
    }

    /**
     * Returns whether memory windows can be bound to the region. They need all of it pinned for writing, even to allow
     * only reads.
     */
    public boolean suitsWindows(Domain domain) {
        return canPin(true)
                && (find(domain) != null
                        || domain.budget().hasRoom(domain.budget().spanOf(memory), PinBudget.Need.THROUGHPUT));
    }

    /**
     * Returns the registration of the whole region in a domain, which may not be ready yet, or null if it is refused.
     * The local device can read through the registration, which allows no remote access. Call this on the domain's
     * loop, between {@link #enter} and {@link #leave}.
     */
    public @Nullable RegionRegistration registrationIn(Domain domain) {
        return registrationIn(domain, false);
    }

    /** Like {@link #registrationIn(Domain)}, for a device that may also have to write. */
    public @Nullable RegionRegistration registrationIn(Domain domain, boolean forWriting) {
        RegionRegistration known = find(domain);
        if (known != null) {
            return known.isWritable() || !forWriting ? known : null;
        }
        if (!canPin(forWriting) || domain.loop().nowNs() < refusedUntilNs) {
            return null;
        }
        boolean writable = canPin(true);
        int access = writable ? AccessFlags.LOCAL_WRITE | (domain.hasWindows() ? AccessFlags.WINDOW_BIND : 0) : 0;
        RegionRegistration created = domain.register(memory, access, refusal -> {
            if (!learnFrom(refusal, writable)) {
                refusedUntilNs = domain.loop().nowNs() + Domain.PAUSE_NS;
            }
        });
        if (created == null) {
            return writable && !canPin(true) ? registrationIn(domain, forWriting) : null;
        }
        updateRegistrations(all -> all.add(created));
        created.whenClosed(() -> {
            updateRegistrations(all -> all.remove(created));
            advance();
        });
        return created;
    }

    /**
     * Starts to register a range of the region, or returns null if that is refused. {@code access} is a sum of
     * {@link AccessFlags}. The caller closes the registration before its use of the region ends.
     */
    public @Nullable RegionRegistration registerRange(Domain domain, MemorySegment range, int access) {
        boolean writable = (access & AccessFlags.LOCAL_WRITE) != 0;
        return canPin(writable) ? domain.register(range, access, refusal -> learnFrom(refusal, writable)) : null;
    }

    /** Refuses further uses. Any thread may call it. */
    void shut() {
        uses.getAndUpdate(seen -> seen | SHUT);
    }

    long closeTimeoutNs() {
        return closeTimeoutNs;
    }

    @Override
    protected void stop() {
        shut();
        List<Owner> toClose;
        synchronized (this) {
            toClose = List.copyOf(exposures);
        }
        toClose.forEach(Owner::close);
    }

    @Override
    protected boolean settled() {
        if (uses.get() != SHUT) {
            return false;
        }
        // Queue each close on its loop. A direct close could re-enter this method through advance().
        registrations.forEach(registration -> registration.loop().execute(registration::close));
        return registrations.isEmpty();
    }

    @Override
    protected String detail() {
        return Units.size(memory.byteSize()) + ", " + (uses.get() & ~SHUT) + " uses";
    }

    @SuppressWarnings("ReferenceEquality") // Domains are compared by identity.
    private @Nullable RegionRegistration find(Domain domain) {
        List<RegionRegistration> known = registrations;
        for (int i = 0; i < known.size(); i++) {
            if (known.get(i).domain() == domain && known.get(i).isOpen()) {
                return known.get(i);
            }
        }
        return null;
    }

    /**
     * Returns whether a refusal is due to the kind of memory, and if so lowers {@link #pinnable}. Any other refusal may
     * be temporary.
     */
    private synchronized boolean learnFrom(FabricException refusal, boolean forWriting) {
        boolean lasting = refusal.errno() == Errno.EFAULT;
        if (lasting && canPin(forWriting)) {
            pinnable = forWriting ? Pinnable.READING : Pinnable.NOTHING;
        }
        return lasting;
    }

    private synchronized void updateRegistrations(Consumer<List<RegionRegistration>> edit) {
        List<RegionRegistration> all = new ArrayList<>(registrations);
        edit.accept(all);
        registrations = all;
    }

    private static Region over(Owner parent, Owner memoryOwner, MemorySegment memory, long closeTimeoutNs)
            throws HawserException {
        RegionState regionState = new RegionState(parent.loop(), memory, closeTimeoutNs);
        if (!parent.tryAdopt(regionState) || !memoryOwner.moveTo(regionState)) {
            throw new HawserException.Closed("the node is closed", null);
        }
        return new RegionView(regionState, memory, 0);
    }

    private static HawserException failure(Owner parent, String what, FabricException error) {
        return parent.isOpen() ? Failures.opening(what, error) : new HawserException.Closed("the node is closed", null);
    }
}
