package dev.hawser.testkit.sim.os;

import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Memory that cannot be freed unexpectedly, and so can be registered: the fabric's own, or an application's while a
 * {@link SimHold} holds it.
 */
public abstract class Pages extends SimHandle {
    private int requests;

    Pages(SimProcess process, Kind kind) {
        super(process, kind);
    }

    /** Counts the work requests and remote accesses that a device has yet to finish here. */
    public final void countRequests(int change) {
        requests += change;
    }

    /**
     * Returns whether a segment lies in this memory. {@code base} is the segment's backing array, or null if it
     * exposes none.
     */
    abstract boolean holds(MemorySegment part, @Nullable Object base);

    /** Returns true, since a process can free memory even if it failed to deregister that memory. */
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
