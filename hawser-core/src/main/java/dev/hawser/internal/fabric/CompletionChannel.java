package dev.hawser.internal.fabric;

import org.jspecify.annotations.Nullable;

/** Readable while an armed completion queue has an event to fetch. Close its queues first. */
public interface CompletionChannel extends Pollable {
    CompletionQueue createQueue(int entries, int vector) throws FabricException;

    /** Fetches one event, which the caller must {@linkplain CompletionQueue#acknowledge acknowledge}, or returns null. */
    @Nullable
    CompletionQueue nextEvent() throws FabricException;
}
