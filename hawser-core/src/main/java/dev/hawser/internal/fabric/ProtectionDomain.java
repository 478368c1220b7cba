package dev.hawser.internal.fabric;

import java.lang.foreign.MemorySegment;

/** A protection domain. Close its regions and queue pairs first. */
public interface ProtectionDomain extends Handle {
    /** Pins and registers memory, which must outlive the region. {@code access} is a sum of {@link AccessFlags}. */
    MemoryRegion register(MemorySegment memory, int access) throws FabricException;

    /** Creates a reliable connected queue pair in RESET, on which only sends that ask for it are signalled. */
    QueuePairHandle createQueuePair(CompletionQueue completions, QueuePairShape shape) throws FabricException;
}
