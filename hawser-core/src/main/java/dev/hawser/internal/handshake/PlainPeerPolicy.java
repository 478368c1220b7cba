package dev.hawser.internal.handshake;

import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.owner.HandleOwner;
import java.util.function.Consumer;

/**
 * What to do with a plain peer: one that does not speak Hawser. A peer is plain if its first bytes are not Hawser's
 * magic, or if it hangs up or runs out of time before it has sent the whole magic.
 *
 * @param patienceNs how long to wait for the magic; 0 treats every peer as plain, and sends it nothing
 * @param taker called on the handshake's loop. The socket is closed on return, unless it has a new owner by then.
 */
public record PlainPeerPolicy(long patienceNs, Consumer<PlainPeer> taker) {
    /** Why a peer was judged not to speak Hawser. */
    public enum Evidence {
        OTHER_BYTES,
        HANG_UP,
        SILENCE
    }

    /** A plain peer's socket, and the bytes already read from it. */
    @SuppressWarnings("ArrayRecordComponent") // It is only passed on, never compared.
    public record PlainPeer(HandleOwner<StreamSocket> socket, byte[] heard, Evidence evidence) {}
}
