package dev.hawser.cli;

import java.util.function.Supplier;

/** The arguments are wrong in a way that the parser cannot see. */
final class UsageException extends RuntimeException {
    private static final long serialVersionUID = 1;

    UsageException(String message) {
        super(message);
    }

    /** Calls the library with the user's input, and turns an {@link IllegalArgumentException} into a usage error. */
    static <T> T check(Supplier<T> call) {
        try {
            return call.get();
        } catch (IllegalArgumentException e) {
            throw new UsageException(String.valueOf(e.getMessage()));
        }
    }
}
