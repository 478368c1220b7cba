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
 * Records which leases are tied to which connection. Each connection gets a single {@code whenClosed} callback, not
 * one per lease: a callback cannot be removed, and a connection that outlives a million leases must not keep them
 * all. Thread-safe.
 */
final class ConnectionTies {
    private final Map<Owner, SequencedSet<LeaseState>> byConnection = new HashMap<>();
    private final Queue<Owner> ended = new ArrayDeque<>();
    private final Runnable onConnectionEnded;

    ConnectionTies(Runnable onConnectionEnded) {
        this.onConnectionEnded = onConnectionEnded;
    }

    void add(LeaseState lease, Owner connection) {
        boolean first;
        synchronized (this) {
            // A lease ceases to be live before remove() is called for it, so this check keeps a tie from being
            // added afterwards.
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

    /**
     * Returns a lease whose connection has ended, or null. It returns the same lease until that is
     * {@linkplain #remove removed}.
     */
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
        onConnectionEnded.run();
    }
}
