package dev.hawser.internal.connection;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.TransportMode;
import dev.hawser.internal.text.Addresses;
import dev.hawser.internal.wire.Control;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Optional;
import java.util.UUID;

/**
 * What the hellos settled. Both ends derive the same answers from them.
 *
 * @param rails this end's addresses for RDMA paths; empty for one at the TCP socket's address
 */
public record Negotiated(
        boolean client,
        Options options,
        Control.Hello own,
        Control.Hello peer,
        InetSocketAddress local,
        InetSocketAddress remote,
        List<InetAddress> rails) {
    /** Returns the connection's id, which is the server's nonce, so that no client can choose it. */
    public UUID id() {
        return (client ? peer : own).nonce();
    }

    /** Returns whether a later handshake, at the server, comes from this connection's client and had the same secret. */
    public boolean isResumedBy(Negotiated later) {
        return failover()
                && later.peer.incarnation() == peer.incarnation()
                && later.peer.link().equals(peer.link())
                && later.options.get(Option.SECRET).equals(options.get(Option.SECRET));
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

    /** Where RDMA is required, only a second rail gives something to fail over to. */
    boolean failover() {
        return (own.features() & peer.features() & Control.Hello.FAILOVER) != 0
                && rdmaRuledOut().isEmpty()
                && (!rdmaRequired() || railCount() > 1);
    }

    boolean cmAsked() {
        return ((own.features() | peer.features()) & Control.Hello.CM) != 0;
    }

    int streams() {
        return Math.min(own.streams(), peer.streams());
    }

    int railCount() {
        return Math.min(own.rails(), peer.rails());
    }

    InetAddress railAddress(int rail) {
        return rails.isEmpty() ? local.getAddress() : rails.get(rail);
    }

    int resumeAttempt() {
        return (client ? own : peer).resumeAttempt();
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
