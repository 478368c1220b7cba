package dev.hawser.internal.memory;

/** Memory as one protection domain's work requests name it. */
public interface Mapping {
    /** Returns the device's address of the first byte. */
    long address();

    int key();
}
