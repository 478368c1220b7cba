package dev.hawser.etcd;

import dev.hawser.HawserException;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** Converts exceptions from jetcd, its libraries and the application's interceptors to {@link HawserException}s. */
final class Failures {
    private static final int MOST_CAUSES = 16;

    private Failures() {}

    /** Appends the root cause's message, because gRPC's own message is often only a status. */
    static HawserException of(String what, Throwable error) {
        List<Throwable> chain = Stream.iterate(error, Objects::nonNull, Throwable::getCause)
                .limit(MOST_CAUSES)
                .toList();
        String outer = words(error);
        String inner = words(chain.getLast());
        String message = what + ": " + outer + (outer.contains(inner) ? "" : ": " + inner);
        return chain.stream().anyMatch(Failures::isShortage)
                ? new HawserException.Limit(message, error)
                : new HawserException.Lost(message, error);
    }

    /**
     * The JDK reports a lack of threads as an {@link OutOfMemoryError}, and a lack of descriptors only in the message.
     */
    private static boolean isShortage(Throwable error) {
        return error instanceof OutOfMemoryError || words(error).contains("Too many open files");
    }

    private static String words(Throwable error) {
        return Objects.requireNonNullElse(error.getMessage(), error.getClass().getName());
    }
}
