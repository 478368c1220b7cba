package dev.hawser.internal.handshake;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Secret;
import dev.hawser.internal.text.Addresses;
import dev.hawser.internal.tls.TlsSettings;
import java.net.InetAddress;
import java.util.List;

/**
 * What this end says about itself in its hello.
 *
 * @param link the name of a named link, or empty for any other connection
 * @param incarnation changes when this end restarts
 * @param rails the local addresses for RDMA paths; empty means one path, at the TCP socket's address
 */
public record Identity(Options options, String link, long incarnation, List<InetAddress> rails) {
    /** Returns whether the options ask for a secret or TLS, and so rule out any other protocol. */
    public static boolean isProtected(Options options) {
        return !options.get(Option.SECRET).equals(Secret.NONE)
                || TlsSettings.of(options).isPresent();
    }

    public static Identity plain(Options options, long incarnation) {
        return new Identity(
                options,
                "",
                incarnation,
                Addresses.literals(options.get(Option.RDMA_ADDRESS)).orElseThrow());
    }
}
