package dev.hawser.internal.fabric;

/** Something that the fabric opened. */
public interface Handle {
    /** Releases it. After success a further call does nothing; after a failure it still exists, and a call retries. */
    void close() throws FabricException;
}
