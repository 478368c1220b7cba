package dev.hawser.testkit.sim.os;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Handle;
import java.util.ArrayList;
import java.util.List;

/** A resource that a process holds. It enforces the order of destruction, and that nothing is used once closed. */
public abstract class SimHandle implements Handle {
    protected final SimProcess process;
    protected final World world;
    private final Kind kind;
    private final int id;
    private final List<SimHandle> parents;
    private final List<SimHandle> dependents = new ArrayList<>(0);
    private boolean closeTried;
    private boolean closed;

    /** Opens a handle that has to be closed before any of its parents. */
    @SuppressWarnings("this-escape") // Only the reference is stored.
    protected SimHandle(SimProcess process, Kind kind, SimHandle... parents) {
        this.process = process;
        this.world = process.world();
        this.kind = kind;
        this.parents = List.of(parents);
        this.id = process.opened(this, kind);
        for (SimHandle parent : parents) {
            parent.dependents.add(this);
        }
        world.log(this, "opened");
    }

    public final Kind kind() {
        return kind;
    }

    public final boolean isClosed() {
        return closed;
    }

    /** Returns whether it is still open only because its close failed. */
    public final boolean isStuck() {
        return closeTried && !closed;
    }

    /** Starts a call on this handle. */
    protected final void enter(Call call) throws FabricException {
        if (closed) {
            throw misuse(call, Errno.EINVAL, "used after it was closed");
        }
        process.enter(call);
    }

    /** Records a violation, and returns for the caller to throw the error that the most lenient device would report. */
    public final FabricException misuse(Call call, int errno, String rule) {
        world.violation(this, call.function() + ": " + rule);
        return new FabricException(call.function(), errno);
    }

    @Override
    public final void close() throws FabricException {
        if (closed) {
            return;
        }
        closeTried = true;
        process.enter(kind.closing);
        for (SimHandle dependent : dependents) {
            if (!dependent.closeTried && kind != Kind.POLLER) {
                throw misuse(kind.closing, Errno.EBUSY, "closed before " + dependent);
            }
        }
        if (!dependents.isEmpty() && !takesDependentsAlong()) {
            throw process.failure(kind.closing, Errno.EBUSY);
        }
        checkClose(kind.closing);

        reclaim();
    }

    /** Releases the handle and all that depends on it, as the kernel does when a process exits. This cannot fail. */
    protected final void reclaim() {
        if (closed) {
            return;
        }
        while (!dependents.isEmpty()) {
            dependents.getLast().reclaim();
        }
        closed = true;
        parents.forEach(parent -> parent.dependents.remove(this));
        process.released(id, kind);
        world.log(this, "closed");
        release();
    }

    /** Returns whether closing this also frees those dependents whose own close failed. */
    protected boolean takesDependentsAlong() {
        return false;
    }

    /** Throws if the handle cannot be closed now. */
    protected void checkClose(Call call) throws FabricException {}

    /** Returns whether a dependent of that kind is still open only because its own close failed. */
    public final boolean hasStuck(Kind dependentKind) {
        return dependents.stream().anyMatch(dependent -> dependent.kind == dependentKind && dependent.closeTried);
    }

    protected abstract void release();

    @Override
    public final String toString() {
        return process + "/" + kind + "#" + id;
    }
}
