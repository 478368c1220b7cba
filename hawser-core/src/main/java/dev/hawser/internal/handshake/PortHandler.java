package dev.hawser.internal.handshake;

import dev.hawser.internal.connection.Negotiated;
import java.util.Optional;

/** What a client can ask for on a listening port: a listener's connections, or one named link. On the port's loop. */
public interface PortHandler {
    Identity identity();

    /** Returns why a client that has proved any secret is not admitted, if it is not. */
    Optional<String> refusal(Negotiated negotiated);

    /** Takes the socket of a client that was admitted, and tells {@code done} when its handshake has ended either way. */
    void admit(HandshakeResult handshake, Runnable done);

    /** Returns what the tenant of the empty name does with clients that do not speak Hawser, if it takes them. */
    default Optional<PlainPeerPolicy> plainPeerPolicy() {
        return Optional.empty();
    }
}
