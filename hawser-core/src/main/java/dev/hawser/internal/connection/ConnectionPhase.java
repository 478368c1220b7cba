package dev.hawser.internal.connection;

/** The life of a connection. */
public enum ConnectionPhase {
    /** The hellos have crossed, and the ends are settling the transport. */
    UPGRADING,
    OPEN,
    /** This end is closing, and waits for the peer to confirm what it sent. */
    DRAINING,
    /** This end has sent its last frame, and waits a moment for the peer's. */
    CLOSE_SENT,
    ENDED;

    public boolean carriesData() {
        return this == OPEN || this == DRAINING;
    }

    ConnectionPhase moveTo(ConnectionPhase next) {
        boolean legal = switch (next) {
            case UPGRADING -> false;
            case OPEN -> this == UPGRADING;
            case DRAINING -> this == OPEN;
            case CLOSE_SENT -> this == DRAINING;
            case ENDED -> this != ENDED;
        };
        if (!legal) {
            throw new IllegalStateException("a connection cannot go from " + this + " to " + next);
        }
        return next;
    }
}
