package dev.hawser.internal.fabric;

/** Registered memory. */
public interface MemoryRegion extends Handle {
    /** Returns the address by which work requests name the first byte. */
    long address();

    int localKey();

    int remoteKey();
}
