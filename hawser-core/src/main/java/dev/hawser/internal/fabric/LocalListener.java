package dev.hawser.internal.fabric;

import org.jspecify.annotations.Nullable;

/** A non-blocking listening Unix socket, readable while a connection waits. */
public interface LocalListener extends Pollable {
    /** Returns the next connection, or null if none waits. */
    @Nullable
    LocalSocket accept() throws FabricException;
}
