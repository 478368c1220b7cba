package dev.hawser.internal.loop;

import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** A loop's raised signals: a plain queue for its own thread, and a lock-free stack for the others. */
final class Signals {
    private final Loop loop;
    private final AtomicReference<@Nullable Signal> remote = new AtomicReference<>();
    private @Nullable Signal firstLocal;
    private @Nullable Signal lastLocal;

    Signals(Loop loop) {
        this.loop = loop;
    }

    boolean pending() {
        return firstLocal != null || remote.get() != null;
    }

    void addRemote(Signal signal) {
        Signal top;
        do {
            top = remote.get();
            signal.nextRemote = top;
        } while (!remote.compareAndSet(top, signal));
    }

    void addLocal(Signal signal) {
        if (lastLocal == null) {
            firstLocal = signal;
        } else {
            lastLocal.nextLocal = signal;
        }
        lastLocal = signal;
    }

    int runRemote() {
        int done = 0;
        for (Signal signal = remote.get() == null ? null : remote.getAndSet(null); signal != null; done++) {
            Signal next = signal.nextRemote;
            signal.nextRemote = null;
            // Cleared first, so that whatever is published while the action runs raises the signal again.
            signal.raisedRemotely = false;
            run(signal);
            signal = next;
        }
        return done;
    }

    /** Runs the signals raised so far. One that is raised meanwhile waits for the next turn. */
    int runLocal() {
        Signal signal = firstLocal;
        if (signal == null) {
            return 0;
        }
        firstLocal = null;
        lastLocal = null;
        int done = 0;
        for (; signal != null; done++) {
            Signal next = signal.nextLocal;
            signal.nextLocal = null;
            signal.raisedLocally = false;
            run(signal);
            signal = next;
        }
        return done;
    }

    private void run(Signal signal) {
        try {
            signal.run();
        } catch (Throwable e) {
            loop.uncaught(e);
        }
    }
}
