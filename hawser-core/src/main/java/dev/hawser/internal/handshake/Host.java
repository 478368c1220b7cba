package dev.hawser.internal.handshake;

import dev.hawser.internal.connection.Link;
import dev.hawser.internal.connection.Site;
import dev.hawser.internal.owner.Owner;
import java.util.Map;
import java.util.UUID;

/** What dials, listeners and peers need of their node. Thread-safe. */
public interface Host {
    /** Returns a number drawn when the node opened. */
    long incarnation();

    /** Returns a new named link's incarnation: one more than the last, so that a peer can tell which came first. */
    long nextIncarnation();

    /** Returns the owner of listeners, dials, peers and established connections. */
    Owner links();

    /** Returns the loop on which all listeners and peers live. */
    Site firstSite();

    /** Returns the loop for the next connection. */
    Site nextSite();

    /** Returns the accepted connections by their ids, for clients that come back with a new socket. */
    Map<UUID, Link> resumable();
}
