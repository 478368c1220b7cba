package dev.hawser.internal.fabric;

/**
 * A queue pair. Requests are staged, then posted as one chain; neither step allocates. At most a queue's depth can be
 * staged. When a post throws, an unknown prefix of the chain was accepted and the rest is dropped.
 */
public interface QueuePairHandle extends Handle {
    /** Asks for a completion on success; a failure always gives one. */
    int SIGNALLED = 2;

    /**
     * Copies the bytes of one scatter entry into the request during the post. Older irdma drivers drop any
     * further entry.
     */
    int INLINE = 8;

    int number();

    /** Returns the inline limit that the device granted. */
    int inlineLimit();

    void modify(Transition transition) throws FabricException;

    /** Writes a receive into the next slot of a ring that is as long as the queue's depth, and stages it. */
    void stageReceive(long workId, long address, int length, int localKey);

    /**
     * Stages the next {@code count} slots of the receive ring as they were last written. The ring must have been
     * filled once.
     */
    void stageReceivesAgain(int count);

    void postReceives() throws FabricException;

    /** Stages a SEND, whose bytes {@link #stageEntry} then names. */
    void stageSend(long workId, int flags);

    /**
     * Stages an RDMA READ into one scatter entry. With no entry it reads nothing and needs no key, and completes once
     * the WRITEs before it have been placed. On iWARP the entry's region needs remote write access. The peer's queue
     * pair must allow and serve READs, even for an empty one.
     */
    void stageRead(long workId, int flags, long remoteAddress, int remoteKey);

    /** Stages an RDMA WRITE. On iWARP its completion says only that it has been sent, not that it was allowed. */
    void stageWrite(long workId, int flags, long remoteAddress, int remoteKey);

    /**
     * Stages a signalled bind of a window that is not bound. The region needs {@link AccessFlags#WINDOW_BIND}, and
     * local write access if the window allows writes. The peer then names the bytes by the region's own addresses.
     */
    void stageBind(long workId, MemoryWindow window, MemoryRegion region, long address, long length, int access);

    /**
     * Stages a signalled local invalidation of a window that is bound to this queue pair. It needs nothing of the peer.
     */
    void stageInvalidate(long workId, MemoryWindow window);

    /** Adds a scatter entry, never an empty one, to the request staged last. */
    void stageEntry(long address, int length, int localKey);

    void postSends() throws FabricException;

    /** Stages a SEND of one range, and posts it with whatever was staged before. */
    default void postSend(long workId, int flags, long address, int length, int localKey) throws FabricException {
        stageSend(workId, flags);
        stageEntry(address, length, localKey);
        postSends();
    }
}
