package dev.hawser.internal.path;

import dev.hawser.internal.wire.Violation;

/** A large message, for whose ranges receives have been posted. */
public interface Placement {
    /** Returns the number of its log. */
    int log();

    /** A range of {@code length} bytes has arrived, or else the sender has answered that it cannot send it. */
    void onLanded(int length, boolean filled) throws Violation;

    /** Returns whether an application is waiting to get the receives' memory back, without their bytes. */
    boolean isWantedBack();
}
