package dev.hawser.internal.memory;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.MemoryRegion;
import dev.hawser.internal.owner.Owner;
import org.jspecify.annotations.Nullable;

/** A slab's registration with one device. The device owns it, and it also ends with the slab. */
public final class SlabRegistration extends Owner implements Mapping {
    private final Owner device;
    private final Domain domain;
    private final Slab slab;
    private final PinBudget.Share share;
    private @Nullable MemoryRegion region;
    private long address;
    private int key;

    private SlabRegistration(Owner device, Domain domain, Slab slab) {
        super(device.loop(), "registration");
        this.device = device;
        this.domain = domain;
        this.slab = slab;
        this.share = domain.budget().newShare();
    }

    /** Registers {@code slab} for local use only. */
    public static SlabRegistration open(Owner device, Domain domain, Slab slab, PinBudget.Need need)
            throws FabricException {
        SlabRegistration pin = device.adopt(new SlabRegistration(device, domain, slab));
        try {
            MemoryRegion region = domain.map(slab, pin.share, need);
            pin.region = region;
            pin.address = region.address();
            pin.key = region.localKey();
            slab.pinned(pin);
            return pin;
        } catch (FabricException e) {
            pin.close();
            throw domain.budget().explain(e);
        } catch (RuntimeException | Error e) {
            pin.close();
            throw device.loop().errors().asFailure("pin memory", e);
        }
    }

    @Override
    public int key() {
        return key;
    }

    @Override
    public long address() {
        return address;
    }

    Domain domain() {
        return domain;
    }

    @Override
    protected void stop() {
        slab.unpinned(this);
    }

    @Override
    protected void release() throws FabricException {
        share.giveBack();
        if (region != null && device.isOpen()) {
            region.close();
        } else if (region != null) {
            // The device is closing. A queue pair that a blocked thread has yet to destroy may still use this memory.
            slab.closeThrough(domain.closer());
            domain.closer().close(region);
        }
    }

    @Override
    protected long pinnedBytes() {
        return share.bytes();
    }
}
