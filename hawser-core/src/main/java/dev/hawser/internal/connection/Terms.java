package dev.hawser.internal.connection;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.TransportMode;
import dev.hawser.internal.text.Addresses;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.ControlCodec;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Optional;

/** What the hellos settled. Both ends derive the same answers from them. */
public record Terms(
        boolean client,
        Options options,
        Control.Hello own,
        Control.Hello peer,
        InetSocketAddress local,
        InetSocketAddress remote) {
    /** Returns this end's hello. */
    public static Control.Hello hello(Options options, long nodeId) {
        return new Control.Hello(
                ControlCodec.VERSION,
                ControlCodec.VERSION,
                options.get(Option.FAILOVER) ? Control.Hello.FAILOVER : 0,
                options.get(Option.TRANSPORT),
                options.get(Option.MAX_MESSAGE_SIZE),
                options.get(Option.WINDOW),
                options.get(Option.STREAMS),
                nodeId,
                options.get(Option.NAME));
    }

    public boolean rdmaRequired() {
        return own.mode() == TransportMode.RDMA || peer.mode() == TransportMode.RDMA;
    }

    /** Returns why RDMA is not even tried, if it is not. */
    public Optional<String> rdmaRuledOut() {
        if (own.mode() == TransportMode.TCP) {
            return Optional.of("the " + role() + "'s transport option is tcp");
        }
        return peer.mode() == TransportMode.TCP
                ? Optional.of("the " + peerRole() + "'s transport option is tcp")
                : Optional.empty();
    }

    boolean failover() {
        return (own.features() & peer.features() & Control.Hello.FAILOVER) != 0
                && own.mode() == TransportMode.AUTO
                && peer.mode() == TransportMode.AUTO;
    }

    int streams() {
        return Math.min(own.streams(), peer.streams());
    }

    InetAddress rdmaAddress() {
        return Addresses.literal(options.get(Option.RDMA_ADDRESS)).orElse(local.getAddress());
    }

    String role() {
        return client ? "client" : "server";
    }

    String peerRole() {
        return client ? "server" : "client";
    }

    String peerAddress() {
        return Addresses.format(remote);
    }

    String addresses() {
        return Addresses.format(local) + " to " + peerAddress();
    }
}
