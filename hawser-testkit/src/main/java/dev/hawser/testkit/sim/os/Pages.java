package dev.hawser.testkit.sim.os;

import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** Memory that is sure to stay, and so can be registered: the fabric's own, or an application's while it is held. */
public abstract class Pages extends SimHandle {
    private int requests;

    Pages(SimProcess process, Kind kind) {
        super(process, kind);
    }

    /** Counts the work requests and remote accesses that a device has yet to finish here. */
    public final void countRequests(int change) {
        requests += change;
    }

    /** {@code base} is the part's array, or null if it shows none. */
    abstract boolean holds(MemorySegment part, @Nullable Object base);

    /** Nothing stops a process from freeing memory that it could not deregister. */
    @Override
    protected final boolean takesDependentsAlong() {
        return true;
    }

    @Override
    protected void checkClose(Call call) {
        if (requests > 0) {
            world.violation(this, "freed while a device works on " + requests + " requests in it");
        }
    }
}
