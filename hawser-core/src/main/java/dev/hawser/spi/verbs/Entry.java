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
 * <p>A constructor acquires nothing: an entry first joins the ledger, and then opens what it needs. Closing is always the
 * same walk: {@link #stop}, wait until {@link #settled}, close what it owns, {@link #release}, leave the ledger.
 */
public abstract class Entry {
    /** A reusable deadline that ends with its entry. */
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

    /** Returns whether what it owns may be closed. An entry that says no has a deadline, and calls {@link #advance} later. */
    protected boolean settled() {
        return true;
    }

    /** Frees what it holds itself. */
    protected void release() {}

    /** One of its callbacks threw, which has been logged. */
    protected void crashed(Throwable error) {
        close();
    }

    /** An operator ends it. By default, the entries below it are evicted too. */
    protected void evict(String why) {
        Evictable.below(owner, why);
        close();
    }

    /** Describes it in the ledger. Any thread may call this and the next, so they only read. */
    protected abstract String detail();

    protected String state() {
        return isOpen() ? "open" : "closing";
    }

    // ---- For any thread

    public final WireHost host() {
        return host;
    }

    /** Joins the ledger under its node, and returns false if that is closing. */
    public final boolean joinNode() {
        return host.node.links().tryAdopt(owner);
    }

    /** Joins the ledger under another entry, and returns false if that is closing. */
    public final boolean join(Entry parent) {
        return parent.owner.tryAdopt(owner);
    }

    /** Has the node own it from now on, unless either is closing. */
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

    /** Starts to close: at once on its loop. It may be repeated. */
    public final void close() {
        owner.close();
    }

    /** Starts to close through the loop's queue, since the caller may be one of its callbacks, and completes when that is done. */
    public final CompletableFuture<Void> closeLater() {
        return Closing.start(owner);
    }

    /** Runs an action once it has left the ledger: at once if it has, and otherwise on its loop. */
    public final void whenClosed(Runnable action) {
        owner.whenClosed(action);
    }

    /** Returns what has the loop run {@code action} soon. Any thread may run it, and requests that are waiting merge. */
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

    /** Runs an action once, at a time, even if this has closed. Returns what cancels that. */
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

    /** Counts it as a connection that has opened. */
    public final void countOpening() {
        counters.addOpening();
    }

    /** Counts its end: as a close, or as a handshake error if it never opened. */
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
