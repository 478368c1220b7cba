package dev.hawser.internal.loop;

import dev.hawser.internal.text.PeerText;
import java.lang.System.Logger.Level;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Logs an error the first time, and after that only when its count reaches a power of ten. Thread-safe. */
public final class ErrorLog {
    public static final System.Logger LOG = System.getLogger("dev.hawser");

    private static final int MAX_KINDS = 128;

    private final Map<String, Long> counts = new HashMap<>();

    /** Reports something that should never happen. {@code what} must be a constant. */
    public void report(String what, Throwable error) {
        log(Level.ERROR, what + error.getClass(), what + ": " + error, error);
    }

    /** Reports something that operators should know. Messages of one {@code kind}, a constant, count as repeats. */
    public void warn(String kind, String message) {
        log(Level.WARNING, kind, message, null);
    }

    private void log(Level level, String kind, String message, @Nullable Throwable error) {
        long count = count(kind);
        long leading = count;
        while (leading % 10 == 0) {
            leading /= 10;
        }
        String text = PeerText.printable(count == 1 ? message : message + " (" + count + " of this kind so far)");
        LOG.log(leading == 1 ? level : Level.DEBUG, text, error);
    }

    private synchronized long count(String kind) {
        return counts.merge(counts.size() < MAX_KINDS || counts.containsKey(kind) ? kind : "other", 1L, Long::sum);
    }
}
