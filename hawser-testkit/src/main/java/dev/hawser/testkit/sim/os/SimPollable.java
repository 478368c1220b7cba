package dev.hawser.testkit.sim.os;

import dev.hawser.internal.fabric.Pollable;
import java.util.ArrayList;
import java.util.List;

/** A handle that tells its poller when it may have become ready. */
public abstract class SimPollable extends SimHandle implements Pollable {
    final List<SimWatch> watches = new ArrayList<>(1);

    protected SimPollable(SimProcess process, Kind kind, SimHandle... parents) {
        super(process, kind, parents);
    }

    /** Returns the {@code Poller} events that hold now. */
    protected abstract int readiness();

    /** Returns whether {@link #checkSleep} checks anything. */
    protected boolean needsArming() {
        return false;
    }

    /** Records a violation if a thread that goes to sleep now could miss something on this handle. */
    protected void checkSleep() {}

    protected final void signal() {
        for (SimWatch watch : watches) {
            watch.signal();
        }
    }

    @Override
    protected boolean takesDependentsAlong() {
        return true;
    }
}
