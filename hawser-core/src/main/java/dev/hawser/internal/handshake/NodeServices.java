package dev.hawser.internal.handshake;

import dev.hawser.internal.connection.ConnectionState;
import dev.hawser.internal.connection.LoopResources;
import dev.hawser.internal.owner.Owner;
import java.util.Map;
import java.util.UUID;

/** What dials, listeners and peers need of their node. Thread-safe. */
public interface NodeServices {
    /** Returns a random number, chosen when the node opened. */
    long incarnation();

    /**
     * Returns the incarnation for a new named link. Each is one more than the last, so that the other end can tell
     * which of two is newer.
     */
    long nextIncarnation();

    /** Returns the owner of listeners, dials, peers and established connections. */
    Owner links();

    /** Returns the loop on which all listeners and peers live. */
    LoopResources firstLoop();

    /** Returns the loop for the next connection. */
    LoopResources nextLoop();

    /** Returns the accepted connections by their ids, for clients that come back with a new socket. */
    Map<UUID, ConnectionState> resumable();
}
