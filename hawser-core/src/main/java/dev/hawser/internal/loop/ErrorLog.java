package dev.hawser.internal.loop;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.text.PeerText;
import java.lang.System.Logger.Level;
import java.time.ZoneId;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Logs each kind of error the first time, and after that only when its count reaches a power of ten; the other repeats
 * are logged at DEBUG. It never throws. Thread-safe.
 */
public final class ErrorLog {
    public static final System.Logger LOG = new SafeLogger(System.getLogger("dev.hawser"));

    private static final int MAX_KINDS = 128;

    private final Map<String, Long> counts = new HashMap<>();

    /**
     * Loads the time-zone data that the JDK's logging would otherwise load for its first record. If no file descriptor
     * is free at that moment, the load fails and stays broken for the whole JVM.
     */
    public static void prepare() {
        var _ = ZoneId.systemDefault().getRules();
    }

    /** Returns the error's {@code toString}, or its class name if that throws, as an application's exception may. */
    public static String describe(Throwable error) {
        try {
            return error.toString();
        } catch (Throwable _) {
            return error.getClass().getName();
        }
    }

    /** Reports something that should never happen. {@code what} must be a constant. */
    public void report(String what, Throwable error) {
        try {
            log(Level.ERROR, what + error.getClass(), what + ": " + describe(error), error);
        } catch (Throwable _) {
            // There is no heap or stack left to say it with.
        }
    }

    /**
     * Reports an unchecked exception or error from a call into the fabric, and converts it to the
     * {@link FabricException} that callers handle.
     */
    public FabricException asFailure(String call, Throwable error) {
        report("a call into the fabric threw", error);
        return new FabricException(call, error instanceof OutOfMemoryError ? Errno.ENOMEM : Errno.EIO, describe(error));
    }

    /** Reports something that operators should know. Messages of one {@code kind}, a constant, count as repeats. */
    public void warn(String kind, String message) {
        try {
            log(Level.WARNING, kind, message, null);
        } catch (Throwable _) {
            // There is no heap or stack left to say it with.
        }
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
