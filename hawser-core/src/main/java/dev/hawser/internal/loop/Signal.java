package dev.hawser.internal.loop;

import java.lang.invoke.ConstantBootstraps;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Asks the loop to run an action soon. Any thread may raise it, with no allocation and no lock. Raising it again before
 * it has run has no further effect. When it is raised on the loop, it runs at the end of the turn, which lets the
 * messages of one turn share a SEND.
 */
public class Signal {
    private static final VarHandle RAISED = ConstantBootstraps.fieldVarHandle(
            MethodHandles.lookup(), "raisedRemotely", VarHandle.class, Signal.class, boolean.class);

    private final Loop loop;
    private final @Nullable Runnable action;
    volatile boolean raisedRemotely;
    boolean raisedLocally;

    @Nullable
    Signal nextRemote;

    @Nullable
    Signal nextLocal;

    public Signal(Loop loop, Runnable action) {
        this.loop = loop;
        this.action = action;
    }

    public final void raise() {
        if (loop.inLoop()) {
            raiseOnLoop();
        } else {
            raiseElsewhere();
        }
    }

    /** Like {@link #raise}, for a caller that knows it is not on the loop. */
    public final void raiseElsewhere() {
        if (!raisedRemotely && RAISED.compareAndSet(this, false, true)) {
            loop.signals().addRemote(this);
            loop.wake();
        }
    }

    /** For a subclass that overrides {@link #run}, which is quicker to call than an action. */
    protected Signal(Loop loop) {
        this.loop = loop;
        this.action = null;
    }

    /** Runs the action now. Call it only on the loop, and not from inside a handler. */
    public void run() {
        Objects.requireNonNull(action).run();
    }

    /** On the loop: returns whether it has been raised there and has yet to run. */
    public final boolean isRaisedOnLoop() {
        return raisedLocally;
    }

    /** Returns whether another thread has raised it and it has yet to run. Unlike a raise, this is always inlined. */
    public final boolean isRaisedElsewhere() {
        return raisedRemotely;
    }

    /** Like {@link #raise}, for a caller that knows it is on the loop. */
    public final void raiseOnLoop() {
        if (!raisedLocally) {
            raisedLocally = true;
            loop.signals().addLocal(this);
        }
    }
}
