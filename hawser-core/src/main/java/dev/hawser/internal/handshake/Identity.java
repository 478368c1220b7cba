package dev.hawser.internal.handshake;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.text.Addresses;
import java.net.InetAddress;
import java.util.List;

/**
 * Who this end says it is.
 *
 * @param link a peer's name, or empty for a plain connection
 * @param incarnation changes when the sender restarts
 * @param rails the local addresses of its RDMA paths; empty for one at the TCP socket's address
 */
public record Identity(Options options, String link, long incarnation, List<InetAddress> rails) {
    public static Identity plain(Options options, long incarnation) {
        return new Identity(
                options,
                "",
                incarnation,
                Addresses.literals(options.get(Option.RDMA_ADDRESS)).orElseThrow());
    }
}
