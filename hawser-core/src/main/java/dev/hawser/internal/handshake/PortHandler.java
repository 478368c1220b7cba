package dev.hawser.internal.handshake;

import dev.hawser.internal.connection.Negotiated;
import java.util.Optional;

/** Takes the clients of a listening port, either for a listener or for one named link. Called on the port's loop. */
public interface PortHandler {
    Identity identity();

    /** Returns the reason if the client is to be refused. The client has already proved the secret, if there is one. */
    Optional<String> refusal(Negotiated negotiated);

    /** Takes an admitted client's socket, and runs {@code done} when its upgrade has succeeded or failed. */
    void admit(HandshakeResult handshake, Runnable done);

    /**
     * Returns the policy for clients that do not speak Hawser, or nothing to refuse them. Only the handler for the
     * empty link name is asked.
     */
    default Optional<PlainPeerPolicy> plainPeerPolicy() {
        return Optional.empty();
    }
}
