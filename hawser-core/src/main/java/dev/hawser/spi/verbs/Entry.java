package dev.hawser.spi.verbs;

import dev.hawser.Counter;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.owner.Closing;
import dev.hawser.internal.owner.Evictable;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.report.Counters;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * A wire's connection or listener, as an entry of the node's ledger. It lives on one loop, where its hooks run.
 *
 * <p>A constructor acquires nothing: an entry first joins the ledger, and then opens what it needs. Closing
 * always takes the same steps: {@link #stop}, wait until {@link #settled}, close the children,
 * {@link #release}, leave the ledger.
 */
public abstract class Entry {
    /** A reusable timer, which is cancelled when its entry closes. */
    public static final class Alarm {
        private final Timer timer;

        private Alarm(Timer timer) {
            this.timer = timer;
        }

        /** Fires once at the given time, in place of any earlier setting. */
        public void at(long deadlineNs) {
            timer.at(deadlineNs);
        }

        public void after(long delayNs) {
            timer.after(delayNs);
        }

        /** Like {@link #at}, but keeps a setting that is earlier. */
        public void noLaterThan(long deadlineNs) {
            timer.noLaterThan(deadlineNs);
        }

        public void cancel() {
            timer.cancel();
        }
    }

    final InTree owner;
    private final WireHost host;
    private final Counters counters;

    /** Any thread may create one. {@code kind} names it in the ledger. */
    protected Entry(WireHost host, String kind) {
        this.host = host;
        this.owner = new InTree(host.resources.loop(), kind, this);
        this.counters = new Counters(host.resources.counters());
    }

    /** Begins to close: stop taking work, and start whatever must finish first. */
    protected abstract void stop();

    /**
     * Returns whether the entry's children may be closed now. An entry that returns false must set itself a deadline,
     * and call {@link #advance} later.
     */
    protected boolean settled() {
        return true;
    }

    /** Frees what the entry holds itself, after its children have closed. */
    protected void release() {}

    /** Called when one of the entry's callbacks threw. The error has already been logged. */
    protected void crashed(Throwable error) {
        close();
    }

    /** Called when an operator ends the entry. By default, the entries below it are evicted too. */
    protected void evict(String why) {
        Evictable.below(owner, why);
        close();
    }

    /** Describes the entry in the ledger. Any thread may call this and {@link #state}, so they must only read. */
    protected abstract String detail();

    protected String state() {
        return isOpen() ? "open" : "closing";
    }

    // ---- For any thread

    public final WireHost host() {
        return host;
    }

    /** Joins the ledger under the node. Returns false if the node is closing. */
    public final boolean joinNode() {
        return host.node.links().tryAdopt(owner);
    }

    /** Joins the ledger under another entry. Returns false if that entry is closing. */
    public final boolean join(Entry parent) {
        return parent.owner.tryAdopt(owner);
    }

    /** Makes the node this entry's owner, unless either is closing. */
    public final void moveToNode() {
        owner.moveTo(host.node.links());
    }

    public final void moveTo(Entry parent) {
        owner.moveTo(parent.owner);
    }

    public final <T extends Entry> List<T> children(Class<T> type) {
        return owner.children(InTree.class).stream()
                .map(child -> child.entry)
                .filter(type::isInstance)
                .map(type::cast)
                .toList();
    }

    public final boolean isOpen() {
        return owner.isOpen();
    }

    /** Starts to close, at once if called on the entry's loop. It may be called more than once. */
    public final void close() {
        owner.close();
    }

    /**
     * Queues the close on the loop, so that it is safe to call from the entry's own callbacks. The future completes
     * when the entry has closed.
     */
    public final CompletableFuture<Void> closeLater() {
        return Closing.start(owner);
    }

    /** Runs an action on the loop when the entry leaves the ledger, or at once if it has already left. */
    public final void whenClosed(Runnable action) {
        owner.whenClosed(action);
    }

    /**
     * Returns a trigger that makes the loop run {@code action} soon. Any thread may run the trigger. Triggering again
     * before the action has started does not run it twice.
     */
    public final Runnable signal(Runnable action) {
        return owner.signal(action)::raise;
    }

    public final long count(Counter counter) {
        return counters.get(counter);
    }

    // ---- On its loop

    public final long nowNs() {
        return owner.loop().nowNs();
    }

    public final Alarm alarm(Runnable action) {
        return new Alarm(owner.timer(action));
    }

    /** Runs an action once at the given time, even if the entry has closed by then. Run the result to cancel it. */
    public final Runnable schedule(long deadlineNs, Runnable action) {
        Timer timer = new Timer(owner.loop(), action);
        timer.at(deadlineNs);
        return timer::cancel;
    }

    /** Runs an action, and passes what it throws to {@link #crashed}. */
    public final void guarded(Runnable action) {
        owner.guarded(action);
    }

    /** Carries on closing, as far as possible now. */
    public final void advance() {
        owner.carryOn();
    }

    public final void add(Counter counter, long amount) {
        counters.add(counter, amount);
    }

    /** Counts the entry as a connection that has opened. */
    public final void countOpening() {
        counters.addOpening();
    }

    /** Counts the entry's end: as a close, or as a handshake error if it never opened. */
    public final void countEnd(boolean opened) {
        counters.addEnd(opened, owner.timeClosingNs());
    }

    /** Logs something that should never happen. {@code what} must be a constant. */
    public final void logError(String what, Throwable error) {
        owner.loop().errors().report(what, error);
    }

    /** An entry's place in the engine's owner tree. */
    static final class InTree extends Owner implements Evictable {
        private final Entry entry;

        private InTree(Loop loop, String kind, Entry entry) {
            super(loop, kind);
            this.entry = entry;
        }

        @Override
        public void evict(String why) {
            entry.evict(why);
        }

        @Override
        protected void stop() {
            entry.stop();
        }

        @Override
        protected boolean settled() {
            return entry.settled();
        }

        @Override
        protected void release() {
            entry.release();
            entry.host.resources.trimLater();
        }

        @Override
        protected void crashed(Throwable error) {
            entry.logError("internal error, which ends what it happened in", error);
            entry.crashed(error);
        }

        @Override
        protected String detail() {
            return entry.detail();
        }

        @Override
        protected String state() {
            return entry.state();
        }

        private void carryOn() {
            advance();
        }

        private long timeClosingNs() {
            return closingNs();
        }
    }
}
