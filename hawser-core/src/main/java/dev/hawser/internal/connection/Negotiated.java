package dev.hawser.internal.connection;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.TransportMode;
import dev.hawser.internal.text.Addresses;
import dev.hawser.internal.wire.Control;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Predicate;

/**
 * What the two hellos agreed. Both ends derive the same results from them.
 *
 * @param rails this end's local addresses for RDMA paths; empty means one path, at the TCP socket's address
 */
public record Negotiated(
        boolean client,
        Options options,
        Control.Hello own,
        Control.Hello peer,
        InetSocketAddress local,
        InetSocketAddress remote,
        List<InetAddress> rails,
        Security security) {
    /** Returns the connection's id, which is the server's nonce, so that no client can choose it. */
    public UUID id() {
        return (client ? peer : own).nonce();
    }

    /**
     * At the server: returns whether a later handshake may resume this connection. That needs failover, and the same
     * client incarnation, link name and secret.
     */
    public boolean isResumedBy(Negotiated later) {
        return failover()
                && later.peer.incarnation() == peer.incarnation()
                && later.peer.link().equals(peer.link())
                && later.options.get(Option.SECRET).equals(options.get(Option.SECRET));
    }

    public boolean rdmaRequired() {
        return own.mode() == TransportMode.RDMA || peer.mode() == TransportMode.RDMA;
    }

    /** Returns the reason if RDMA is not to be tried at all. */
    public Optional<String> rdmaRuledOut() {
        return ruledOutUnless(TransportMode::allowsRdma);
    }

    public boolean shmRequired() {
        return own.mode() == TransportMode.SHM || peer.mode() == TransportMode.SHM;
    }

    /** Returns the reason if shared memory is not to be tried at all. */
    public Optional<String> shmRuledOut() {
        return ruledOutUnless(mode -> mode == TransportMode.AUTO || mode == TransportMode.SHM);
    }

    /** Returns whether the socket's addresses are those of one host, as this end sees them. */
    boolean isLocal() {
        return remote.getAddress().isLoopbackAddress() || remote.getAddress().equals(local.getAddress());
    }

    /** Returns whether the connection may fail over. If RDMA is required, that takes a second rail. */
    boolean failover() {
        return parks() && (!rdmaRequired() || railCount() > 1);
    }

    /** Returns whether the connection may give up its queue pairs for a while. */
    boolean parks() {
        return (own.features() & peer.features() & Control.Hello.FAILOVER) != 0
                && rdmaRuledOut().isEmpty();
    }

    /** Returns how long a path may stay silent. Without failover its end is the connection's, so the peer-timeout holds. */
    long pathTimeoutNs() {
        return options.get(failover() ? Option.PATH_TIMEOUT : Option.PEER_TIMEOUT)
                .toNanos();
    }

    boolean cmAsked() {
        return ((own.features() | peer.features()) & Control.Hello.CM) != 0;
    }

    /** Returns the options for the streams. The default window and send queue suit one rail, so they grow with more. */
    Options streamOptions() {
        Options.Builder scaled = options.toBuilder();
        for (Option<Integer> option : List.of(Option.WINDOW, Option.SEND_QUEUE)) {
            if (!options.isSet(option)) {
                scaled.set(option, options.get(option) * railCount());
            }
        }
        return railCount() == 1 ? options : scaled.build();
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

    private Optional<String> ruledOutUnless(Predicate<TransportMode> allows) {
        if (!allows.test(own.mode())) {
            return Optional.of(blame(role(), own.mode()));
        }
        return allows.test(peer.mode()) ? Optional.empty() : Optional.of(blame(peerRole(), peer.mode()));
    }

    private static String blame(String role, TransportMode mode) {
        return "the " + role + "'s transport option is " + mode.name().toLowerCase(Locale.ROOT);
    }
}
