package dev.hawser.internal.handshake;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Transport;
import dev.hawser.internal.connection.Security;
import dev.hawser.internal.seal.Keys;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.ControlCodec;
import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.UnaryOperator;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/**
 * What follows from two hellos: the MACs by which each end proves itself, and the connection's keys.
 *
 * <p>A new connection proves the secret, if there is one. A replacement socket proves its connection's key, if that has one. A proof covers both hellos as they were sent, including both nonces and everything negotiated, so it cannot be replayed. It also covers the sender's role, so it cannot be reflected back to its sender.
 */
final class Proofs {
    final Security security;
    private final byte[] clientHello;
    private final byte[] serverHello;

    /** What only the ends of this TLS session know, or nothing. So no proof can be relayed into or out of TLS. */
    private final byte[] session;

    private final @Nullable UnaryOperator<byte[]> signer;

    /** A hello, and its frame as it crossed. */
    @SuppressWarnings("ArrayRecordComponent") // It is only passed on, never compared.
    record Said(Control.Hello hello, byte[] frame) {}

    /** @param resumed the security of the connection whose socket is being replaced, or null for a new one */
    Proofs(Options options, Said client, Said server, @Nullable TlsExchange tls, @Nullable Security resumed)
            throws SSLException {
        this.clientHello = client.frame();
        this.serverHello = server.frame();
        this.session = tls == null ? new byte[0] : tls.export(Keys.transcript(clientHello, serverHello));
        boolean secret = client.hello().hasSecret();
        Keys resumedKeys = resumed == null ? null : resumed.keys();
        this.signer = resumedKeys != null ? resumedKeys::sign : secret ? options.get(Option.SECRET)::sign : null;
        if (resumed != null) {
            this.security = resumedKeys == null ? resumed : resumed.onSocket(Keys.transcript(clientHello, serverHello));
        } else if (tls == null && !secret) {
            this.security = Security.NONE;
        } else {
            byte[] transcript = Keys.transcript(clientHello, serverHello);

            ByteArrayOutputStream material = new ByteArrayOutputStream();
            material.writeBytes(session);
            material.writeBytes(signer == null ? new byte[0] : signer.apply(withHellos("hawser secret")));
            boolean clear = (client.hello().features() & server.hello().features() & Control.Hello.CLEAR) != 0;
            this.security = new Security(
                            tls != null
                                    ? Transport.Protection.TLS
                                    : clear ? Transport.Protection.NONE : Transport.Protection.SECRET,
                            Keys.extract(transcript, material.toByteArray()),
                            null,
                            tls == null ? List.of() : tls.peerCertificates())
                    .onSocket(transcript);
        }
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

    boolean areNeeded() {
        return signer != null;
    }

    Control.Proof of(boolean client) {
        byte[] message = withHellos(client ? "hawser client" : "hawser server");
        return new Control.Proof(
                HexFormat.of().formatHex(Objects.requireNonNull(signer).apply(message)));
    }

    boolean isValid(byte[] frame, boolean client) {
        return MessageDigest.isEqual(frame, ControlCodec.encode(of(client)));
    }

    private byte[] withHellos(String purpose) {
        ByteArrayOutputStream message = new ByteArrayOutputStream();
        message.writeBytes(purpose.getBytes(StandardCharsets.US_ASCII));
        message.writeBytes(clientHello);
        message.writeBytes(serverHello);
        message.writeBytes(session);
        return message.toByteArray();
    }
}
