package dev.hawser.internal.fabric;

import java.lang.foreign.MemorySegment;

/** A protection domain. Close its regions and queue pairs first. */
public interface ProtectionDomain extends Handle {
    /**
     * Pins and registers memory, which must outlive the region. {@code access} is a sum of {@link AccessFlags}. It
     * takes time in proportion to the size, and may be called through {@link Fabric#offload} while the domain is
     * in use.
     */
    MemoryRegion register(MemorySegment memory, int access) throws FabricException;

    /** Creates a reliable connected queue pair in RESET, on which only sends that ask for it are signalled. */
    QueuePairHandle createQueuePair(CompletionQueue completions, QueuePairShape shape) throws FabricException;

    /** Needs {@link DeviceInfo#windows}. */
    MemoryWindow allocateWindow() throws FabricException;

    /** Needs {@link DeviceInfo#onDemandPaging}. */
    OnDemandRegion registerOnDemand() throws FabricException;
}
