package dev.hawser.interop.easyrdma;

import dev.hawser.Option;
import java.io.IOException;
import java.util.Objects;

/** A failure. Its {@link #reason} tells the kind, and its message the peer, the cause and any remedy. */
public final class EasyRdmaException extends IOException {
    private static final long serialVersionUID = 1;

    /** The kinds of failure. Later releases may add some. */
    public enum Reason {
        /** The timeout passed. A listener and a connected session are unharmed. */
        TIMEOUT,
        /** This end aborted or closed the session, the listener or the node. */
        CANCELLED,
        /** Nothing listens there, or the listener declined. */
        REFUSED,
        /** There is no route to the peer, or it did not answer. */
        UNREACHABLE,
        ADDRESS_IN_USE,
        /** The name is unknown, or no RDMA device serves the local address. */
        INVALID_ADDRESS,
        /** Both ends want to send, or both want to receive. */
        WRONG_DIRECTION,
        /** The peer does not speak easyRDMA. */
        INCOMPATIBLE_PROTOCOL,
        INCOMPATIBLE_VERSION,
        NOT_CONFIGURED,
        ALREADY_CONFIGURED,
        /** The peer ended the session. The protocol does not say whether it closed or died. */
        DISCONNECTED,
        /** A message is larger than the receiver's buffer, which ends the session. */
        TOO_LARGE,
        /** The receiver's credits break the protocol, which ends the session. */
        MALFORMED_CREDITS,
        /** Memory, descriptors or threads could not be obtained, or memory could not be pinned. */
        LIMIT,
        /**
         * The device, the network or the system failed, or the peer's device took nothing for
         * {@link Option#PEER_TIMEOUT}.
         */
        FAILED
    }

    private final Reason reason;

    EasyRdmaException(Reason reason, String message) {
        super(message);
        this.reason = Objects.requireNonNull(reason, "reason");
    }

    public Reason reason() {
        return reason;
    }
}
