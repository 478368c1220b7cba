package dev.hawser.etcd;

import dev.hawser.HawserException;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** Types what jetcd, the libraries below it and the application's interceptors throw. */
final class Failures {
    private static final int MOST_CAUSES = 16;

    private Failures() {}

    /** gRPC's own message is often only a status, so the first cause's is added. */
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

    /** The JDK tells a lack of threads as one of memory, and a lack of descriptors only in words. */
    private static boolean isShortage(Throwable error) {
        return error instanceof OutOfMemoryError || words(error).contains("Too many open files");
    }

    private static String words(Throwable error) {
        return Objects.requireNonNullElse(error.getMessage(), error.getClass().getName());
    }
}
