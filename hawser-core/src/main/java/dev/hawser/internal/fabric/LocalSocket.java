package dev.hawser.internal.fabric;

/** A non-blocking Unix socket, over which memory is passed and the peer is woken. */
public interface LocalSocket extends Pollable {
    /** The most bytes that one call sends or reads. */
    int MAX_BYTES = 64;

    /** Returns whether the peer's process belongs to the same user as this one. */
    boolean isSameUser();

    /** Sends a few bytes, which arrive together, and with them the memory's descriptor. Fails if there is no room. */
    void send(byte[] note, SharedMemory memory) throws FabricException;

    /** Sends one byte, unless the peer has gone or has many unread. Allocates nothing. */
    void wakePeer();

    /**
     * Returns the bytes read, 0 if none are waiting, or -1 if the peer has gone. A descriptor that comes with them is
     * kept for {@link #mapReceived}, in place of any earlier one. Allocates nothing.
     */
    int read(byte[] into) throws FabricException;

    boolean hasReceived();

    /**
     * Maps the memory that was received last, read-only, and closes its descriptor even if that fails. Fails with
     * EINVAL unless it is ordinary memory of exactly this size that cannot shrink.
     */
    Memory mapReceived(int bytes) throws FabricException;

    /** Closes the descriptor that was received last, without mapping it. */
    void dropReceived();
}
