package dev.hawser.internal.connection;

/** The phases of a connection, in order. */
public enum ConnectionPhase {
    /** The ends have exchanged hellos, and are agreeing on the transport. */
    UPGRADING,
    OPEN,
    /** This end is closing, and waits for the peer to confirm what it sent. */
    DRAINING,
    /** This end has sent CLOSE, and waits briefly for the peer's CLOSE. */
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
