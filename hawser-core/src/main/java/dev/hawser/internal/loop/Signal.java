package dev.hawser.internal.loop;

import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Has the loop run an action soon, from any thread, with no allocation and no lock. Raising it again before it has run
 * adds nothing. Raised on the loop, it runs at the end of the turn, which is how waiting messages come to share a SEND.
 */
public final class Signal {
    private final Loop loop;
    final Runnable action;
    final AtomicBoolean raisedRemotely = new AtomicBoolean();
    boolean raisedLocally;

    @Nullable
    Signal nextRemote;

    @Nullable
    Signal nextLocal;

    public Signal(Loop loop, Runnable action) {
        this.loop = loop;
        this.action = action;
    }

    public void raise() {
        if (loop.inLoop()) {
            raiseOnLoop();
        } else if (!raisedRemotely.get() && raisedRemotely.compareAndSet(false, true)) {
            loop.signals().addRemote(this);
            loop.wake();
        }
    }

    /** On the loop, between handlers: runs the action at once. */
    public void runNow() {
        action.run();
    }

    /** Like {@link #raise}, for a caller that knows it is on the loop. */
    public void raiseOnLoop() {
        if (!raisedLocally) {
            raisedLocally = true;
            loop.signals().addLocal(this);
        }
    }
}
