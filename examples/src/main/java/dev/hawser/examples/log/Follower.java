package dev.hawser.examples.log;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Node;
import dev.hawser.Peer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Keeps a copy of a {@link Leader}'s entries. */
public final class Follower implements AutoCloseable {
    static final String LINK = "log";

    private final List<byte[]> entries = Collections.synchronizedList(new ArrayList<>());
    private final Peer peer;

    public Follower(Node node, Peer.Route route) throws HawserException {
        peer = node.peer(LINK, List.of(route), this::onEvent);
    }

    public List<byte[]> entries() {
        return List.copyOf(entries);
    }

    @Override
    public void close() {
        peer.close();
    }

    private void onEvent(Peer.Event event) {
        if (event instanceof Peer.Up up) {
            Connection connection = up.connection();
            connection.onMessage(entry -> entries.add(entry.toByteArray()));
            connection.onWritable(() -> connection.send(ByteBuffer.allocate(Integer.BYTES)
                    .order(ByteOrder.LITTLE_ENDIAN)
                    .putInt(0, entries.size())));
        } else if (event instanceof Peer.Down down) {
            // Drops what is still unread, so that the length reported to the next connection is final.
            down.connection().abort();
        }
    }
}
