package dev.hawser.internal.handshake;

import dev.hawser.Secret;
import dev.hawser.internal.wire.Control;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.Optional;

/**
 * Makes and checks the MACs that prove that an end has the secret. A proof covers both hellos as they were sent,
 * including both nonces and everything negotiated, so it cannot be replayed. It also covers the sender's role, so it
 * cannot be reflected back to its sender.
 */
final class SecretProofs {
    private final Secret secret;
    private final byte[] clientHello;
    private final byte[] serverHello;

    SecretProofs(Secret secret, byte[] clientHello, byte[] serverHello) {
        this.secret = secret;
        this.clientHello = clientHello;
        this.serverHello = serverHello;
    }

    /** Returns what is wrong if only one end has a secret. */
    static Optional<String> mismatch(Control.Hello client, Control.Hello server) {
        if (client.hasSecret() == server.hasSecret()) {
            return Optional.empty();
        }
        return Optional.of(
                server.hasSecret()
                        ? "the server requires a secret, and the client has none"
                        : "the client requires a secret, and the server has none");
    }

    Control.Proof of(boolean client) {
        byte[] role = (client ? "hawser client" : "hawser server").getBytes(StandardCharsets.US_ASCII);
        byte[] message = ByteBuffer.allocate(role.length + clientHello.length + serverHello.length)
                .put(role)
                .put(clientHello)
                .put(serverHello)
                .array();
        return new Control.Proof(HexFormat.of().formatHex(secret.sign(message)));
    }

    boolean isValid(Control.Proof proof, boolean client) {
        return MessageDigest.isEqual(
                HexFormat.of().parseHex(proof.mac()),
                HexFormat.of().parseHex(of(client).mac()));
    }
}
