package dev.hawser.internal.fabric;

/** Something that the fabric opened. */
public interface Handle {
    /**
     * Releases the resource. After a successful close, further calls do nothing. After a failed one the resource still
     * exists, and another call tries again.
     */
    void close() throws FabricException;
}
