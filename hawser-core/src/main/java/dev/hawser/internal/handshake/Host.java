package dev.hawser.internal.handshake;

import dev.hawser.internal.connection.Site;
import dev.hawser.internal.owner.Owner;

/** What dials and listeners need of their node. Thread-safe. */
public interface Host {
    long nodeId();

    /** Returns the owner of listeners, dials and established connections. */
    Owner links();

    /** Returns the loop for the next connection. */
    Site nextSite();
}
