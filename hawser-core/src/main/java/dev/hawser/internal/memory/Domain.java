package dev.hawser.internal.memory;

import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.DeviceContext;
import dev.hawser.internal.fabric.DeviceInfo;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.MemoryRegion;
import dev.hawser.internal.fabric.OnDemandRegion;
import dev.hawser.internal.fabric.ProtectionDomain;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.owner.DeferredCloser;
import dev.hawser.internal.owner.HandleOwner;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.text.Units;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A protection domain, and the owner of the registrations of regions in it. Its device owns it. */
public final class Domain extends Owner {
    /** How long optional pinning is paused after a refusal. */
    static final long PAUSE_NS = 1_000_000_000;

    private final String device;
    private final DeferredCloser closer;
    private final PinBudget budget;
    private @Nullable ProtectionDomain handle;
    private @Nullable HandleOwner<OnDemandRegion> onDemand;
    private boolean windows;
    private int ordering;
    private long pausedUntilNs;

    private Domain(Loop loop, String device, DeferredCloser closer, PinBudget budget) {
        super(loop, "protection-domain");
        this.device = device;
        this.closer = closer;
        this.budget = budget;
    }

    /** Allocates a domain as a child of {@code device}. {@code closer} is the one that closes the device's handles. */
    public static Domain open(
            Owner device, DeviceContext context, DeferredCloser closer, PinBudget budget, boolean relaxedOrdering)
            throws FabricException {
        DeviceInfo info = context.info();
        Domain domain = device.adopt(new Domain(device.loop(), info.name(), closer, budget));
        domain.windows = usesWindows(info);
        domain.ordering = relaxedOrdering ? AccessFlags.RELAXED_ORDERING : 0;
        try {
            domain.handle = context.allocateDomain();
            return domain;
        } catch (Throwable e) {
            domain.close();
            throw e;
        }
    }

    /** Returns whether memory can be exposed through memory windows on a device. */
    public static boolean usesWindows(DeviceInfo device) {
        // Not on iWARP: a bind is posted like a SEND, and the listening side must not be the first to post. Not on
        // Soft-RoCE: it checks an access against the bounds of the window's region, not of the window.
        return device.windows() && !device.iwarp() && !device.software();
    }

    public ProtectionDomain handle() {
        return Objects.requireNonNull(handle);
    }

    boolean hasWindows() {
        return windows;
    }

    /** From now on, the pools' memory is paged in on demand rather than pinned. */
    public void pageOnDemand() throws FabricException {
        onDemand = HandleOwner.open(this, "on-demand-region", "", handle()::registerOnDemand)
                .closedThrough(closer);
    }

    public boolean pagesOnDemand() {
        return onDemand != null;
    }

    /** Returns whether optional pinning is worth trying: it is not paused, and the budget has room or is not needed. */
    public boolean mayPin(long bytes, PinBudget.Need need) {
        return loop().nowNs() >= pausedUntilNs && (pagesOnDemand() || budget.hasRoom(bytes, need));
    }

    public void pausePinning(FabricException refusal) {
        pausedUntilNs = loop().nowNs() + PAUSE_NS;
        loop().errors().warn("pinning", device + " copies instead of pinning more memory: " + refusal.getMessage());
    }

    /**
     * Starts to register an application's memory, or returns null if that is refused. {@code onRefusal} is told why the
     * budget or the kernel refused, now or later.
     */
    @Nullable
    RegionRegistration register(MemorySegment memory, int access, Consumer<FabricException> onRefusal) {
        if (!isOpen() || loop().nowNs() < pausedUntilNs) {
            return null;
        }
        RegionRegistration registration = adopt(new RegionRegistration(this, memory, access | ordering, onRefusal));
        registration.start();
        return registration.isOpen() ? registration : null;
    }

    /**
     * Called when the kernel has refused to pin a region. Pinning pauses for the whole domain only if the cause is the
     * limit on pinned memory; any other cause concerns just that region.
     */
    void regionRefused(FabricException refusal) {
        if (PinBudget.isOverLimit(refusal)) {
            pausedUntilNs = loop().nowNs() + PAUSE_NS;
        }
    }

    void warnOfRegion(long bytes, FabricException refusal) {
        loop().errors()
                .warn(
                        "pinning",
                        device + " cannot pin " + Units.size(bytes) + " in one piece, which slows its transfers: "
                                + refusal.getMessage());
    }

    /** Registers a slab, for local use only. */
    MemoryRegion map(Slab slab, PinBudget.Share share, PinBudget.Need need) throws FabricException {
        if (onDemand != null) {
            return onDemand.handle().cover(slab.segment());
        }
        share.reserve(slab.bytes(), need);
        return handle().register(slab.segment(), AccessFlags.LOCAL_WRITE | ordering);
    }

    DeferredCloser closer() {
        return closer;
    }

    PinBudget budget() {
        return budget;
    }

    @Override
    protected void release() throws FabricException {
        if (handle != null) {
            closer.close(handle);
        }
    }
}
