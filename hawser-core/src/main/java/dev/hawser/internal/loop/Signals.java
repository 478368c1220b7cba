package dev.hawser.internal.loop;

import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** A loop's raised signals: a plain queue for its own thread, and a lock-free stack for the others. */
final class Signals {
    private final Loop loop;
    private final AtomicReference<@Nullable Signal> remote = new AtomicReference<>();

    /**
     * The head of the local queue. The field keeps the signal after it has run: most turns raise the same signal again,
     * and so need no store and no write barrier of the garbage collector.
     */
    private @Nullable Signal firstLocal;

    /** The tail of the local queue, or null while the queue has fewer than two signals. */
    private @Nullable Signal lastLocal;

    private boolean anyLocal;

    Signals(Loop loop) {
        this.loop = loop;
    }

    boolean pending() {
        return anyLocal || remote.get() != null;
    }

    void addRemote(Signal signal) {
        Signal top;
        do {
            top = remote.get();
            signal.nextRemote = top;
        } while (!remote.compareAndSet(top, signal));
    }

    @SuppressWarnings("ReferenceEquality")
    void addLocal(Signal signal) {
        if (anyLocal) {
            Objects.requireNonNull(lastLocal == null ? firstLocal : lastLocal).nextLocal = signal;
            lastLocal = signal;
        } else if (firstLocal != signal) {
            firstLocal = signal;
        }
        anyLocal = true;
    }

    /** Drops the reference to the signal that ran last, which may be all that keeps a closed connection on the heap. */
    void forgetLast() {
        firstLocal = anyLocal ? firstLocal : null;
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
        if (!anyLocal) {
            return 0;
        }
        anyLocal = false;
        Signal signal = Objects.requireNonNull(firstLocal);
        if (lastLocal == null) {
            signal.raisedLocally = false;
            run(signal);
            return 1;
        }
        lastLocal = null;
        return runChain(signal);
    }

    private int runChain(@Nullable Signal signal) {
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
