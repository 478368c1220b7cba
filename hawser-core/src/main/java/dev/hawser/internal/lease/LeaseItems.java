package dev.hawser.internal.lease;

import dev.hawser.Connection;
import dev.hawser.Exposure;
import dev.hawser.Listener;
import dev.hawser.Peer;
import dev.hawser.internal.owner.Owned;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.peer.PeerState;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Finds and moves a lease's items in the tree, from any thread. Each change is one step under the tree's lock, and a
 * lease that is not live refuses the change under that same lock. So a lease closes exactly the items that it had when
 * it ended.
 */
final class LeaseItems {
    private LeaseItems() {}

    static boolean attach(LeaseState lease, AutoCloseable item) {
        if (lease.handle().equals(Objects.requireNonNull(item, "item"))) {
            throw new IllegalArgumentException("a lease cannot be attached to itself");
        }
        Owner entry = engineEntry(item);
        if (entry == null) {
            return lease.tryAdopt(new ApplicationItem(lease.leases(), item));
        }
        requireSameNode(lease, entry, item);
        if (entry.parent() instanceof PeerState) {
            throw new IllegalArgumentException(item + " belongs to a peer, which replaces it: attach the peer instead");
        }
        return lease.atomically(
                () -> lease.equals(entry.parent()) ? entry.isOpen() && lease.isLive() : entry.moveTo(lease));
    }

    static boolean detach(LeaseState lease, AutoCloseable item) {
        if (item instanceof Exposure) {
            throw new IllegalArgumentException("an exposure cannot exist without a lease: close it, or move it");
        }
        return lease.atomically(() -> {
            Owner entry = entryIn(lease, item);
            if (entry instanceof ApplicationItem) {
                return entry.withdraw();
            }
            return entry != null && entry.moveTo(lease.leases().links());
        });
    }

    static boolean move(LeaseState from, AutoCloseable item, LeaseState to) {
        return from.atomically(() -> {
            Owner entry = entryIn(from, item);
            if (entry == null && from.isLive()) {
                throw new IllegalArgumentException(
                        "this " + item.getClass().getName() + " is not attached to the lease that it is to leave");
            }
            return entry != null && entry.moveTo(to);
        });
    }

    static List<AutoCloseable> of(LeaseState lease) {
        Set<AutoCloseable> seen = Collections.newSetFromMap(new IdentityHashMap<>());
        List<AutoCloseable> items = new ArrayList<>();
        for (Owner entry : lease.children()) {
            AutoCloseable item = entry.item();
            if (item != null && seen.add(item)) {
                items.add(item);
            }
        }
        return List.copyOf(items);
    }

    /** Returns the entry of a connection, which must be of the lease's node. */
    static Owner entryOf(LeaseState lease, Connection connection) {
        Owner entry = engineEntry(Objects.requireNonNull(connection, "connection"));
        if (entry == null) {
            throw new IllegalArgumentException(
                    "this " + connection.getClass().getName() + " is not a connection that a node made");
        }
        requireSameNode(lease, entry, connection);
        return entry;
    }

    private static void requireSameNode(LeaseState lease, Owner entry, AutoCloseable item) {
        if (!entry.sharesTreeWith(lease)) {
            throw new IllegalArgumentException(item + " belongs to another node than the lease");
        }
    }

    private static @Nullable Owner engineEntry(AutoCloseable item) {
        boolean movable = item instanceof Connection
                || item instanceof Listener
                || item instanceof Peer
                || item instanceof Exposure;
        return movable && item instanceof Owned owned ? owned.owner() : null;
    }

    /**
     * Returns the item's entry in the lease, or null. If an application's item was attached more than once, its other
     * entries are removed. Such an item is not found once the lease is no longer live.
     */
    @SuppressWarnings("ReferenceEquality") // Two items that are equal must still both be closed.
    private static @Nullable Owner entryIn(LeaseState lease, AutoCloseable item) {
        Owner engine = engineEntry(Objects.requireNonNull(item, "item"));
        if (engine != null) {
            return engine.sharesTreeWith(lease) && lease.equals(engine.parent()) ? engine : null;
        }
        // Skip the search: if every item of a large lease detached itself as it closed, that would take quadratic time.
        if (!lease.isLive()) {
            return null;
        }
        Owner found = null;
        for (Owner entry : lease.children()) {
            if (entry instanceof ApplicationItem && entry.item() == item) {
                if (found == null) {
                    found = entry;
                } else {
                    entry.withdraw();
                }
            }
        }
        return found;
    }
}
