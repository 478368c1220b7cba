package dev.hawser.etcd;

import java.util.List;
import java.util.stream.Stream;

/**
 * etcd's servers, of which one is asked at a time, and the run of failures that tells whether all are gone. Left to itself,
 * jetcd spreads calls over all of them, so that one which is cut off from the others fails a share of the calls for as long
 * as that lasts.
 */
final class Servers {
    /** What jetcd makes of its endpoints: {@code ip://authority/host:port,host:port}. */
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

    /** While another server is still to be tried, a call gets one beat, so that two may hang within a time to live. */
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
     * One failure is no outage: it may be a compaction or an expired token. Nor is a failure of each of several servers,
     * unless it lasts, since they all refuse calls while they elect a leader.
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
