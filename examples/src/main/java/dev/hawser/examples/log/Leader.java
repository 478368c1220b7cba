package dev.hawser.examples.log;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Node;
import dev.hawser.Peer;
import dev.hawser.WritableHandler;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Appends entries and ships them in order. A failover needs no code here. After a reconnection, the follower says how
 * much it has, and shipping goes on from there.
 */
public final class Leader implements AutoCloseable {
    private final List<byte[]> entries = Collections.synchronizedList(new ArrayList<>());
    private final Peer peer;
    private volatile @Nullable Shipment shipment;

    public Leader(Node node, Peer.Route route) throws HawserException {
        peer = node.peer(Follower.LINK, List.of(route), this::onEvent);
    }

    /** Adds an entry, whether or not the follower is there. */
    public void append(byte[] entry) {
        entries.add(entry.clone());
        Shipment current = shipment;
        if (current != null) {
            current.wake();
        }
    }

    @Override
    public void close() {
        peer.close();
    }

    private void onEvent(Peer.Event event) {
        if (event instanceof Peer.Up up) {
            up.connection().onMessage(length -> {
                if (length.getInt(0) > entries.size()) {
                    throw new IllegalStateException("the follower has entries that this log lacks");
                }
                Shipment started = new Shipment(up.connection(), length.getInt(0));
                shipment = started;
                started.wake();
            });
        }
    }

    /** The sending over one connection. It runs on that connection's loop, whenever there is room or a new entry. */
    private final class Shipment implements WritableHandler {
        private final Connection connection;
        private int next;

        Shipment(Connection connection, int next) {
            this.connection = connection;
            this.next = next;
        }

        void wake() {
            connection.onWritable(this);
        }

        @Override
        public void onWritable() throws HawserException {
            while (next < entries.size() && connection.trySend(entries.get(next))) {
                next++;
            }
        }
    }
}
