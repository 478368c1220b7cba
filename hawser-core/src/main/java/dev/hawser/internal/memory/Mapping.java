package dev.hawser.internal.memory;

/** Registered memory: the address and local key that work requests in one protection domain use for it. */
public interface Mapping {
    /** Returns the device's address of the first byte. */
    long address();

    int key();
}
