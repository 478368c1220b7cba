package dev.hawser.internal.owner;

import dev.hawser.Resource;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.report.Lifecycle;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * An entry of the owner tree: an open resource, which owns its children.
 *
 * <p>A constructor acquires nothing: an owner is first {@linkplain #adopt adopted}, and then acquires into its fields,
 * so a failure at any line leaves nothing that closing it would miss. Closing is always the same walk: {@link #stop},
 * wait until {@link #settled}, close the children newest first and wait for them, {@link #release}, leave the tree.
 */
@SuppressWarnings("SynchronizeOnNonFinalField") // The tree is set once, at adoption, before the owner is shared.
public abstract class Owner {
    private enum Stage {
        OPEN,
        STOPPING,
        CLOSING_CHILDREN,
        RELEASING,
        CLOSED
    }

    /** A release that fails is tried again, since giving up on it is a leak. */
    static final int RELEASE_ATTEMPTS = 3;

    private final String kind;
    private final long createdNs;
    private volatile Loop loop;
    private volatile Stage stage = Stage.OPEN;
    private @Nullable List<Timer> timers;
    private @Nullable Throwable unhandled;
    private boolean inStop;
    private long closingSinceNs;

    // Guarded by the tree's lock.
    private Tree tree = Tree.UNPLANTED;
    private long id;
    private @Nullable Owner parent;
    private @Nullable Owner newestChild;
    private @Nullable Owner older;
    private @Nullable Owner newer;
    private @Nullable List<Runnable> afterClose;

    protected Owner(Loop loop, String kind) {
        this.loop = loop;
        this.kind = kind;
        this.createdNs = loop.fabric().nanoTime();
    }

    /** Begins to close: stop taking work, and start whatever must finish before the children close. */
    protected void stop() {}

    /** Called when {@link #close} is called again while this owner waits to be {@link #settled}. */
    protected void closedAgain() {}

    /**
     * Returns whether the children may now be closed. An owner that returns false must have a deadline, and call
     * {@link #advance} later.
     */
    protected boolean settled() {
        return true;
    }

    /**
     * Returns whether children may no longer be added or moved away, even though this owner's loop has not yet begun to
     * close them. Any thread may call it, under the tree's lock. Once it has returned true it must never return false.
     */
    protected boolean sealed() {
        return false;
    }

    /** Frees what this owner holds itself. It is called again if it throws. */
    protected void release() throws FabricException {}

    /** Called when {@link #release} has failed for good. */
    protected void releaseFailed(Throwable error) {
        loop.errors().report("a resource could not be released", error);
    }

    /** Called when one of this owner's callbacks threw. */
    protected void crashed(Throwable error) {
        loop.errors().report("internal error, which closes what it happened in", error);
        close();
    }

    /**
     * Describes this entry in the ledger. Any thread may call this method, {@link #state} and {@link #pinnedBytes}, so
     * they must only read.
     */
    protected String detail() {
        return "";
    }

    protected String state() {
        return stage == Stage.OPEN ? "open" : "closing";
    }

    protected long pinnedBytes() {
        return 0;
    }

    /** Returns what the application holds for this entry, if it can be a lease's item. Any thread may ask. */
    public @Nullable AutoCloseable item() {
        return null;
    }

    /** Returns the id of this entry in the ledger. */
    public final long entryId() {
        return id;
    }

    /** Records a step of this entry's lifecycle in the flight recorder. */
    public final void note(String step, String reason) {
        if (Lifecycle.isRecorded()) {
            Lifecycle.record(step, id, kind, this::detail, reason);
        }
    }

    /** Returns how long ago the close began, or 0. */
    protected final long closingNs() {
        return isOpen() ? 0 : loop.fabric().nanoTime() - closingSinceNs;
    }

    public final String kind() {
        return kind;
    }

    public final Loop loop() {
        return loop;
    }

    public final boolean isOpen() {
        return stage == Stage.OPEN;
    }

    public final boolean isClosed() {
        return stage == Stage.CLOSED;
    }

    /** Makes this the root of a new tree. */
    protected final void plant() {
        tree = new Tree();
    }

    /**
     * Takes a new child, on this owner's loop. The caller must know that this owner has not begun to close
     * its children.
     */
    public final <T extends Owner> T adopt(T child) {
        if (!tryAdopt(child)) {
            throw new IllegalStateException("this " + kind + " is closed");
        }
        return child;
    }

    /** Takes a new child, from any thread, unless this owner has begun to close its children. */
    public final boolean tryAdopt(Owner child) {
        synchronized (tree) {
            if (!exchangesChildren()) {
                return false;
            }
            child.tree = tree;
            child.id = tree.nextId();
            link(child);
        }
        child.note("opened", "");
        return true;
    }

    /**
     * Makes {@code target} this owner's parent, from any thread. Returns false if this owner is closing, if the old or
     * the new parent is sealed or has begun to close its children, if {@code target} is of another node, or if a cycle
     * would form.
     */
    public final boolean moveTo(Owner target) {
        synchronized (tree) {
            if (!isOpen()
                    || parent == null
                    || !sharesTreeWith(target)
                    || !parent.exchangesChildren()
                    || !target.exchangesChildren()) {
                return false;
            }
            for (Owner above = target; above != null; above = above.parent) {
                if (above.equals(this)) {
                    return false;
                }
            }
            parent.unlink(this);
            target.link(this);
            return true;
        }
    }

    /**
     * Leaves the tree without closing, from any thread. It is for an owner that holds no resource or is passing its
     * resource on, and that nobody waits for: neither {@link #release} nor the {@link #whenClosed} actions run. Returns
     * false if this owner or its parent is closing, or the parent is sealed.
     */
    public final boolean withdraw() {
        synchronized (tree) {
            if (!isOpen() || parent == null || !parent.isOpen() || parent.sealed()) {
                return false;
            }
            stage = Stage.CLOSED;
            parent.unlink(this);
            return true;
        }
    }

    /** Runs a short step, which must not wait, while no other thread can change the tree's shape. */
    public final boolean atomically(BooleanSupplier step) {
        synchronized (tree) {
            return step.getAsBoolean();
        }
    }

    public final @Nullable Owner parent() {
        synchronized (tree) {
            return parent;
        }
    }

    /** Returns whether both owners belong, or belonged, to the same node. */
    public final boolean sharesTreeWith(Owner other) {
        return tree.equals(other.tree);
    }

    /** Hands an owner without timers or children to another loop. Call it on the owner's current loop. */
    protected final void rehome(Loop target) {
        loop = target;
    }

    /** Starts to close, from any thread, any number of times. */
    public final void close() {
        if (!loop.inLoop()) {
            loop.execute(this::close);
        } else if (stage == Stage.OPEN) {
            setStage(Stage.STOPPING);
            closingSinceNs = loop.fabric().nanoTime();
            note("closing", "");
            inStop = true;
            try {
                stop();
            } catch (Throwable e) {
                crash(e);
            } finally {
                inStop = false;
            }
            advance();
        } else if (stage == Stage.STOPPING && !inStop) {
            closedAgain();
        }
    }

    /** Runs {@code action} once this owner has left the tree: at once if it already has, and otherwise on its loop. */
    public final void whenClosed(Runnable action) {
        synchronized (tree) {
            if (!isClosed()) {
                if (afterClose == null) {
                    afterClose = new ArrayList<>(2);
                }
                afterClose.add(action);
                return;
            }
        }
        action.run();
    }

    /** Advances the close through as many stages as is possible now. */
    protected final void advance() {
        if (!loop.inLoop()) {
            loop.execute(this::advance);
            return;
        }
        if (stage == Stage.STOPPING && !inStop && settled()) {
            setStage(Stage.CLOSING_CHILDREN);
            if (timers != null) {
                timers.forEach(Timer::cancel);
            }
            children().reversed().forEach(Owner::close);
        }
        if (stage == Stage.CLOSING_CHILDREN && !hasChildren()) {
            setStage(Stage.RELEASING);
            releaseWithRetries();
            note("closed", "");
            leave();
        }
    }

    /** Returns a timer that ends with this owner. */
    public final Timer timer(Runnable action) {
        Timer timer = new Timer(loop, () -> runWhileAlive(action));
        if (timers == null) {
            timers = new ArrayList<>(2);
        }
        timers.add(timer);
        return timer;
    }

    /** Returns a signal that does nothing once this owner has begun to close its children. */
    public final Signal signal(Runnable action) {
        return new Signal(loop, () -> runWhileAlive(action));
    }

    /** Runs {@code action}, and passes what it throws to {@link #crashed}. */
    public final void guarded(Runnable action) {
        try {
            action.run();
        } catch (Throwable e) {
            crash(e);
        }
    }

    /** Passes an error to {@link #crashed}. If that runs out of heap, {@link #resumeClosing} repeats the call later. */
    public final void crash(Throwable error) {
        try {
            crashed(error);
        } catch (OutOfMemoryError e) {
            unhandled = error;
            loop.uncaught(e);
            return;
        }
        if (error instanceof OutOfMemoryError) {
            loop.uncaught(error);
        }
    }

    /**
     * Resumes the failure handling and the closes that an {@link OutOfMemoryError} interrupted, for the owners in this
     * subtree that live on the caller's loop.
     */
    public final void resumeClosing() {
        children().forEach(Owner::resumeClosing);
        if (!loop.inLoop()) {
            return;
        }
        Throwable error = unhandled;
        unhandled = null;
        if (error != null) {
            crash(error);
        }
        if (stage == Stage.CLOSING_CHILDREN) {
            children().reversed().forEach(Owner::close);
        }
        advance();
    }

    /** Returns the children, oldest first. */
    public final List<Owner> children() {
        List<Owner> children = new ArrayList<>();
        synchronized (tree) {
            for (Owner child = newestChild; child != null; child = child.older) {
                children.add(child);
            }
        }
        return children.reversed();
    }

    public final <T extends Owner> List<T> children(Class<T> type) {
        return children().stream().filter(type::isInstance).map(type::cast).toList();
    }

    public final boolean hasChildren() {
        synchronized (tree) {
            return newestChild != null;
        }
    }

    /**
     * Returns the ledger of this subtree. The lock is held for one owner at a time, so that a big tree stalls no loop.
     */
    public final Resource snapshot() {
        Duration age = Duration.ofNanos(loop.fabric().nanoTime() - createdNs);
        return new Resource(
                id,
                kind,
                state(),
                age,
                detail(),
                pinnedBytes(),
                children().stream().map(Owner::snapshot).toList());
    }

    private boolean takesChildren() {
        return stage == Stage.OPEN || stage == Stage.STOPPING;
    }

    private boolean exchangesChildren() {
        return takesChildren() && !sealed();
    }

    private void runWhileAlive(Runnable action) {
        if (takesChildren()) {
            guarded(action);
        }
    }

    private void setStage(Stage next) {
        synchronized (tree) {
            stage = next;
        }
    }

    private void releaseWithRetries() {
        for (int attempt = 1; attempt <= RELEASE_ATTEMPTS; attempt++) {
            try {
                release();
                return;
            } catch (Throwable e) {
                if (attempt == RELEASE_ATTEMPTS) {
                    try {
                        releaseFailed(e);
                    } catch (Throwable also) {
                        loop.uncaught(also);
                    }
                }
            }
        }
    }

    private void leave() {
        assert loop.inLoop() && stage == Stage.RELEASING && !hasChildren();
        Owner formerParent;
        List<Runnable> actions;
        synchronized (tree) {
            stage = Stage.CLOSED;
            formerParent = parent;
            if (formerParent != null) {
                formerParent.unlink(this);
            }
            actions = afterClose;
            afterClose = null;
        }
        for (int i = 0; actions != null && i < actions.size(); i++) {
            guarded(actions.get(i));
        }
        if (formerParent != null && !formerParent.isOpen()) {
            formerParent.advance();
        }
    }

    private void link(Owner child) {
        child.parent = this;
        child.older = newestChild;
        if (newestChild != null) {
            newestChild.newer = child;
        }
        newestChild = child;
    }

    private void unlink(Owner child) {
        if (child.older != null) {
            child.older.newer = child.newer;
        }
        if (child.newer != null) {
            child.newer.older = child.older;
        } else {
            newestChild = child.older;
        }
        child.parent = null;
        child.older = null;
        child.newer = null;
    }
}
