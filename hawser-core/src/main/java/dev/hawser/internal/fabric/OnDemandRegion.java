package dev.hawser.internal.fabric;

import java.lang.foreign.MemorySegment;

/** An implicit on-demand registration of the whole address space, for SENDs and receives. It pins nothing. */
public interface OnDemandRegion extends Handle {
    /**
     * Returns a region, with the address and local key for work requests, for part of the fabric's {@link Memory}.
     * Close the result before this registration.
     */
    MemoryRegion cover(MemorySegment memory) throws FabricException;
}
