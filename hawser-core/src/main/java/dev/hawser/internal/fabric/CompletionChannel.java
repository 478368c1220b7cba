package dev.hawser.internal.fabric;

import org.jspecify.annotations.Nullable;

/** Readable while an armed completion queue has an event to fetch. Close its queues first. */
public interface CompletionChannel extends Pollable {
    CompletionQueue createQueue(int entries, int vector) throws FabricException;

    /** Fetches one event, or returns null. The binding acknowledges it. */
    @Nullable
    CompletionQueue nextEvent() throws FabricException;
}
