package dev.hawser.internal.pipe;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Secret;
import dev.hawser.TransportMode;

/**
 * What a dial or a listener asks for.
 *
 * @param plainAfterNs how long a silent peer is given to show that it speaks Hawser, before a client is served in plain TCP
 *     or a server is probed. With 0 all peers are taken to speak plain TCP, and if it is negative none is.
 */
public record PipeTerms(Options options, long plainAfterNs) {
    /** Throws if no connection could ever meet them. */
    public PipeTerms {
        if (plainAfterNs == 0 && rulesOutPlain(options)) {
            throw new IllegalArgumentException(
                    "plain TCP cannot prove a secret or use RDMA, so it cannot always be used with the options secret-file or transport=rdma");
        }
    }

    boolean allowPlain() {
        return plainAfterNs >= 0 && !rulesOutPlain(options);
    }

    private static boolean rulesOutPlain(Options options) {
        return !options.get(Option.SECRET).equals(Secret.NONE) || options.get(Option.TRANSPORT) == TransportMode.RDMA;
    }
}
