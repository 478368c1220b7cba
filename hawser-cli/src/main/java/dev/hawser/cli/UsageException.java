package dev.hawser.cli;

/** The arguments are wrong in a way that the parser cannot see. */
final class UsageException extends RuntimeException {
    private static final long serialVersionUID = 1;

    UsageException(String message) {
        super(message);
    }
}
