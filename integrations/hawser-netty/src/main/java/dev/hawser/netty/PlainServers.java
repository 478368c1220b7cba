package dev.hawser.netty;

import java.net.InetSocketAddress;
import java.util.LinkedHashMap;

/** The servers that were recently found not to speak Hawser, so that further connections to them skip the hello. */
final class PlainServers {
    private static final long KEPT_NS = 60_000_000_000L;
    private static final int MAX_SERVERS = 4096;

    private final LinkedHashMap<InetSocketAddress, Long> foundNs = new LinkedHashMap<>();

    void add(InetSocketAddress server, long nowNs) {
        foundNs.putLast(server, nowNs);
        if (foundNs.size() > MAX_SERVERS) {
            foundNs.pollFirstEntry();
        }
    }

    void remove(InetSocketAddress server) {
        foundNs.remove(server);
    }

    boolean has(InetSocketAddress server, long nowNs) {
        Long found = foundNs.get(server);
        return found != null && nowNs - found < KEPT_NS;
    }
}
