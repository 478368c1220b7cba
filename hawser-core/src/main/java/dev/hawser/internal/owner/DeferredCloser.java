package dev.hawser.internal.owner;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Handle;
import dev.hawser.internal.loop.ErrorLog;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.List;

/**
 * Closes handles that a blocked call on another thread may still depend on. While such a call holds it, handles are
 * kept in order, and whoever lets go last closes them, even after the node has gone. Any thread may use it.
 */
public final class DeferredCloser {
    private final List<Handle> waiting = new ArrayList<>();
    private int holds;

    /** Closes a handle that no owner is left to try again for. */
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
