package dev.hawser.etcd;

import java.util.List;
import java.util.stream.Stream;

/**
 * Chooses the one etcd server to use, and counts consecutive failures to tell when all servers are unreachable. By
 * default jetcd spreads calls over all servers, so one that is cut off from the others would fail a share of the calls
 * for as long as the partition lasts.
 */
final class Servers {
    /** The start of the target that jetcd builds from its endpoints: {@code ip://authority/host:port,host:port}. */
    private static final String LISTED = "ip://";

    private final Settings settings;
    private final List<String> targets;
    private int current;
    private long failuresInARow;
    private long firstFailureNs;

    Servers(Settings settings) {
        this.settings = settings;
        this.targets = split(settings.client().target());
        // Spreads the members over the servers.
        this.current = Math.floorMod(settings.name().hashCode(), targets.size());
    }

    /** Returns jetcd's target for the server to ask now. */
    String target() {
        return targets.get(current);
    }

    int count() {
        return targets.size();
    }

    /**
     * Returns the timeout of a call. While another server is still to be tried, it is at most one renewal interval, so
     * that two servers may hang without the lease expiring.
     */
    long callNs() {
        return failuresInARow < count() - 1 ? Math.min(settings.beatNs(), settings.callNs()) : settings.callNs();
    }

    /** Turns to the next server. */
    void failed() {
        if (failuresInARow++ == 0) {
            firstFailureNs = System.nanoTime();
        }
        current = (current + 1) % count();
    }

    void answered() {
        failuresInARow = 0;
    }

    /**
     * Returns whether the failures amount to an outage. One failure does not: it may be a compaction or an expired
     * token. With several servers the failures must also last a while, since all servers refuse calls while they elect
     * a leader.
     */
    boolean areUnreachable() {
        return failuresInARow > count() && (count() == 1 || System.nanoTime() - firstFailureNs >= settings.callNs());
    }

    private static List<String> split(String target) {
        if (!target.startsWith(LISTED)) {
            return List.of(target);
        }
        int path = target.lastIndexOf('/') + 1;
        return Stream.of(target.substring(path).split(","))
                .map(server -> target.substring(0, path) + server)
                .toList();
    }
}
