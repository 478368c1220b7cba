package dev.hawser.interop.common;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Secret;
import dev.hawser.TransportMode;
import dev.hawser.internal.connection.LoopResources;
import dev.hawser.internal.node.Hosting;
import dev.hawser.internal.rdma.LocalPort;
import dev.hawser.internal.rdma.RdmaUnavailableException;
import dev.hawser.internal.text.Addresses;
import java.net.InetAddress;
import java.util.List;

/** Finds where another program's wire attaches. */
public final class Ports {
    private Ports() {}

    /** The option {@code rdma-address} takes the place of {@code local}, if it is set. */
    public static LocalPort choose(LoopResources resources, InetAddress local, Options options) throws RdmaUnavailableException {
        List<InetAddress> chosen =
                Addresses.literals(options.get(Option.RDMA_ADDRESS)).orElseThrow();
        return resources.devices().choose(chosen.isEmpty() ? local : chosen.getFirst(), options);
    }

    /** Returns the options for such a wire. It must not seem to honour those that it has no means for. */
    public static Options merge(Hosting node, Options overrides) {
        Options merged = node.merge(overrides);
        if (!merged.get(Option.SECRET).equals(Secret.NONE)) {
            throw new IllegalArgumentException(
                    "this wire has no authentication, so it cannot be used with the option secret-file; leave it out, or set Secret.NONE");
        }
        if (merged.get(Option.TRANSPORT) == TransportMode.TCP) {
            throw new IllegalArgumentException("this wire has no fallback, so it cannot be used with transport=tcp");
        }
        return merged;
    }
}
