package dev.hawser.internal.connection;

import dev.hawser.Transport;
import dev.hawser.internal.seal.Keys;
import java.security.cert.X509Certificate;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a handshake has proved.
 *
 * @param keys the connection's key, or null if there is neither a secret nor TLS
 * @param socket the key of this handshake's socket, or null if frames are not sealed
 * @param certificates the peer's, if it showed any
 */
public record Security(
        Transport.Protection protection,
        @Nullable Keys keys,
        @Nullable Keys socket,
        List<X509Certificate> certificates) {
    public static final Security NONE = new Security(Transport.Protection.NONE, null, null, List.of());

    /** Returns the same connection's security on a socket whose hellos have that transcript. */
    public Security onSocket(byte[] transcript) {
        return new Security(protection, keys, keys != null && seals() ? keys.ofSocket(transcript) : null, certificates);
    }

    boolean seals() {
        return protection != Transport.Protection.NONE;
    }

    /** Returns the key of a queue pair, or null if frames are not sealed. */
    @Nullable
    Keys rail(int rail, int attempt) {
        return keys != null && seals() ? keys.ofRail(rail, attempt) : null;
    }
}
