package dev.hawser.internal.peer;

import dev.hawser.Peer;
import dev.hawser.internal.handshake.Redial;
import dev.hawser.internal.text.Addresses;
import dev.hawser.internal.wire.ControlCodec;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;

/** A link's validated address pairs, sorted in the same order at both ends so that their rail indexes match. With a host name among them, they stay in the order given. */
record Routes(List<Pair> pairs) {
    record Pair(InetSocketAddress local, InetSocketAddress remote) {
        Redial.Route target() {
            return new Redial.Route(remote, local.getAddress());
        }

        /** Returns a sort key that is equal at both ends, although they have local and remote swapped. */
        private String key() {
            return java.util.stream.Stream.of(local, remote)
                    .map(Addresses::format)
                    .sorted()
                    .collect(Collectors.joining(" "));
        }
    }

    static Routes parse(List<Peer.Route> routes) {
        List<Pair> pairs = routes.stream()
                .map(route -> new Pair(parse(route.local(), false), parse(route.remote(), true)))
                .distinct()
                .toList();
        if (pairs.stream().noneMatch(pair -> pair.remote().isUnresolved())) {
            pairs = pairs.stream().sorted(Comparator.comparing(Pair::key)).toList();
        }
        if (pairs.isEmpty() || pairs.size() > ControlCodec.MAX_RAILS) {
            throw new IllegalArgumentException(
                    "a peer needs 1 to " + ControlCodec.MAX_RAILS + " routes, not " + pairs.size());
        }
        if (pairs.stream().anyMatch(pair -> pair.local().equals(pair.remote()))) {
            throw new IllegalArgumentException("a route's local and remote addresses must differ");
        }
        return new Routes(pairs);
    }

    List<InetSocketAddress> locals() {
        return pairs.stream().map(Pair::local).distinct().toList();
    }

    List<InetAddress> rails() {
        return pairs.stream().map(pair -> pair.local().getAddress()).toList();
    }

    List<Redial.Route> targets() {
        return pairs.stream().map(Pair::target).toList();
    }

    /** Returns the remote names and IP addresses, with commas between them. */
    String remoteHosts() {
        return pairs.stream().map(pair -> pair.remote().getHostString()).collect(Collectors.joining(","));
    }

    boolean hasRemote(InetAddress address) {
        return pairs.stream().anyMatch(pair -> address.equals(pair.remote().getAddress()));
    }

    private static InetSocketAddress parse(String text, boolean mayBeName) {
        InetSocketAddress address = Addresses.parse(text);
        if ((address.isUnresolved() ? !mayBeName : address.getAddress().isAnyLocalAddress())
                || address.getPort() == 0) {
            throw new IllegalArgumentException("'" + text + "' cannot be part of a route: it needs one host's "
                    + (mayBeName ? "name or " : "") + "IP address, and a port other than 0");
        }
        return address;
    }
}
