package dev.hawser.internal.fabric;

/** Memory that this process writes, and that others can map for reading. Their mappings outlive its close. */
public interface SharedMemory extends Memory {
    /** Closes the descriptor, so that the memory cannot be sent any more. It stays mapped. */
    void closeDescriptor();
}
