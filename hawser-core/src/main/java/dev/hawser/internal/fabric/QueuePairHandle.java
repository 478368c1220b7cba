package dev.hawser.internal.fabric;

/**
 * A queue pair. Requests are staged, then posted as one chain; neither step allocates. At most a queue's depth can be
 * staged. When a post throws, an unknown leading part of the chain was accepted and the rest is dropped.
 */
public interface QueuePairHandle extends Handle {
    /** Asks for a completion on success; a failure always gives one. */
    int SIGNALLED = 2;

    /** Has the bytes copied during the post. */
    int INLINE = 8;

    int number();

    /** Returns the inline limit that the device granted. */
    int inlineLimit();

    void modify(Transition transition) throws FabricException;

    void stageReceive(long workId, long address, int length, int localKey);

    void postReceives() throws FabricException;

    /** Stages a SEND, whose bytes {@link #stageEntry} then names. */
    void stageSend(long workId, int flags);

    /** Adds a scatter entry, never an empty one, to the request staged last. */
    void stageEntry(long address, int length, int localKey);

    void postSends() throws FabricException;
}
