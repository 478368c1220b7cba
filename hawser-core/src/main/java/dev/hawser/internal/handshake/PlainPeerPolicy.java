package dev.hawser.internal.handshake;

import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.owner.HandleOwner;
import java.util.function.Consumer;

/**
 * What becomes of a peer that turns out not to speak Hawser: its first bytes are others, or it has sent none when it hangs
 * up or when the patience has run out.
 *
 * @param patienceNs 0 to take every peer for a stranger, and say nothing to it
 * @param taker told on the handshake's loop. The socket is closed afterwards, unless this has moved it.
 */
public record PlainPeerPolicy(long patienceNs, Consumer<PlainPeer> taker) {
    /** Why a peer was taken for a stranger. */
    public enum Evidence {
        OTHER_BYTES,
        HANG_UP,
        SILENCE
    }

    /** A stranger's socket, and what has been read from it. */
    @SuppressWarnings("ArrayRecordComponent") // It is only passed on, never compared.
    public record PlainPeer(HandleOwner<StreamSocket> socket, byte[] heard, Evidence evidence) {}
}
