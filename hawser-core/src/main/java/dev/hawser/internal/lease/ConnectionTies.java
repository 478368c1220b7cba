package dev.hawser.internal.lease;

import dev.hawser.internal.owner.Owner;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Queue;
import java.util.SequencedSet;
import org.jspecify.annotations.Nullable;

/**
 * Which leases end with which connection. A connection is asked only once to report its end, since that request cannot
 * be taken back, and one that outlives a million leases must not remember them. Thread-safe.
 */
final class ConnectionTies {
    private final Map<Owner, SequencedSet<LeaseState>> byConnection = new HashMap<>();
    private final Queue<Owner> ended = new ArrayDeque<>();
    private final Runnable onBroken;

    ConnectionTies(Runnable onBroken) {
        this.onBroken = onBroken;
    }

    void add(LeaseState lease, Owner connection) {
        boolean first;
        synchronized (this) {
            // A lease ceases to be live before it is removed, so no tie can come after that.
            if (!lease.isLive()) {
                return;
            }
            first = !byConnection.containsKey(connection);
            if (byConnection
                    .computeIfAbsent(connection, _ -> new LinkedHashSet<>())
                    .add(lease)) {
                lease.noteTie(connection);
            }
        }
        if (first) {
            connection.whenClosed(() -> onEnded(connection));
        }
    }

    synchronized void remove(LeaseState lease) {
        for (Owner connection : lease.takeTies()) {
            SequencedSet<LeaseState> tied = byConnection.get(connection);
            if (tied != null) {
                tied.remove(lease);
            }
        }
    }

    /** Returns a lease whose connection has ended, the same one until it is removed. */
    synchronized @Nullable LeaseState firstBroken() {
        for (Owner connection; (connection = ended.peek()) != null; ended.remove()) {
            SequencedSet<LeaseState> tied = byConnection.get(connection);
            if (tied != null && !tied.isEmpty()) {
                return tied.getFirst();
            }
            byConnection.remove(connection);
        }
        return null;
    }

    private void onEnded(Owner connection) {
        synchronized (this) {
            ended.add(connection);
        }
        onBroken.run();
    }
}
