package dev.hawser.internal.fabric;

/** A completion queue. Close its queue pairs first. Polling allocates nothing. */
public interface CompletionQueue extends Handle {
    /** The most completions that one poll returns. */
    int BATCH = 32;

    /** Takes completions, which the accessors below describe until the next poll, and returns their number. */
    int poll() throws FabricException;

    long workId(int index);

    /** Returns a {@link WorkStatus}. */
    int status(int index);

    /** Returns the size of a successful receive; garbage for any other completion. */
    int byteLength(int index);

    int vendorError(int index);

    /** Asks for one event on the channel when the next completion is added. Those already queued raise none. */
    void arm() throws FabricException;
}
