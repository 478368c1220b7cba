package dev.hawser.internal.wire;

/** A peer broke the protocol. The message says how. */
public final class Violation extends Exception {
    private static final long serialVersionUID = 1;

    public Violation(String message) {
        super(message);
    }
}
