package dev.hawser.tests.support;

/** Throws what the compiler would not let through, as Kotlin, Scala and Lombok do. */
public final class Sneaky {
    /** Neither an exception nor an error, and it cannot even be printed. */
    public static final class Unprintable extends Throwable {
        private static final long serialVersionUID = 1;

        @Override
        public String getMessage() {
            throw new IllegalStateException("no message");
        }
    }

    private Sneaky() {}

    @SuppressWarnings({"unchecked", "DoNotCallSuggester"}) // Throwing is its job.
    public static <T extends Throwable> void raise(Throwable error) throws T {
        throw (T) error;
    }
}
