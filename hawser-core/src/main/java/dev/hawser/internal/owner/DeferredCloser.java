package dev.hawser.internal.owner;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Handle;
import dev.hawser.internal.loop.ErrorLog;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.List;

/**
 * Closes handles that a blocked call on another thread may still depend on. Such a call brackets itself with
 * {@link #hold} and {@link #letGo}. While there is a hold, handles are queued instead of closed, and the last
 * {@code letGo} closes them in order, even after the node has closed. Thread-safe.
 */
public final class DeferredCloser {
    private final List<Handle> waiting = new ArrayList<>();
    private int holds;

    /** Closes a handle that has no owner left to retry a failed close. Retries here, and logs the last failure. */
    public static void closeOrReport(Handle handle) {
        for (int attempt = 1; attempt <= Owner.RELEASE_ATTEMPTS; attempt++) {
            try {
                handle.close();
                return;
            } catch (FabricException | RuntimeException | Error e) {
                if (attempt == Owner.RELEASE_ATTEMPTS) {
                    ErrorLog.LOG.log(Level.ERROR, "a resource could not be released", e);
                }
            }
        }
    }

    public synchronized void hold() {
        holds++;
    }

    public synchronized void letGo() {
        if (--holds == 0) {
            waiting.forEach(DeferredCloser::closeOrReport);
            waiting.clear();
        }
    }

    public synchronized void close(Handle handle) throws FabricException {
        if (holds == 0) {
            handle.close();
        } else {
            waiting.add(handle);
        }
    }
}
