package dev.hawser.internal.memory;

import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.MemoryRegion;
import dev.hawser.internal.fabric.ProtectionDomain;
import dev.hawser.internal.owner.Deferral;
import dev.hawser.internal.owner.Owner;
import org.jspecify.annotations.Nullable;

/** A slab's registration with one device. The device owns it, and it also ends with the slab. */
public final class Pin extends Owner {
    private final Owner device;
    private final Deferral deferral;
    private final ProtectionDomain domain;
    private final Slab slab;
    private final PinBudget.Share share;
    private @Nullable MemoryRegion region;
    private long address;
    private int key;

    private Pin(Owner device, Deferral deferral, ProtectionDomain domain, Slab slab, PinBudget budget) {
        super(device.loop(), "registration");
        this.device = device;
        this.deferral = deferral;
        this.domain = domain;
        this.slab = slab;
        this.share = budget.newShare();
    }

    /** Registers {@code slab} for local use only. {@code deferral} is the one that the device closes through. */
    public static Pin open(
            Owner device, Deferral deferral, ProtectionDomain domain, Slab slab, PinBudget budget, PinBudget.Need need)
            throws FabricException {
        Pin pin = device.adopt(new Pin(device, deferral, domain, slab, budget));
        try {
            pin.share.reserve(slab.bytes(), need);
            MemoryRegion region = domain.register(slab.segment(), AccessFlags.LOCAL_WRITE);
            pin.region = region;
            pin.address = region.address();
            pin.key = region.localKey();
            slab.pins().add(pin);
            return pin;
        } catch (FabricException e) {
            pin.close();
            throw budget.explain(e);
        }
    }

    public int key() {
        return key;
    }

    long address() {
        return address;
    }

    ProtectionDomain domain() {
        return domain;
    }

    @Override
    protected void stop() {
        slab.pins().remove(this);
    }

    @Override
    protected void release() throws FabricException {
        share.giveBack();
        if (region != null && device.isOpen()) {
            region.close();
        } else if (region != null) {
            // A queue pair that was left to a blocked thread may still have requests in this memory.
            slab.closeThrough(deferral);
            deferral.close(region);
        }
    }

    @Override
    protected long pinnedBytes() {
        return share.bytes();
    }
}
