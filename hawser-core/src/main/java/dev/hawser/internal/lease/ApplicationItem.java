package dev.hawser.internal.lease;

import dev.hawser.internal.owner.Owner;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The tree's entry for an item of the application's, whose {@code close} may throw, block or call back. */
final class ApplicationItem extends Owner {
    private static final ScopedValue<Owner> CLOSING_FOR = ScopedValue.newInstance();

    private final ItemClosers closers;
    private final AutoCloseable item;
    private @Nullable Owner lease;
    private volatile boolean begun;
    private boolean excused;

    ApplicationItem(Leases leases, AutoCloseable item) {
        super(leases.loop(), "item");
        this.closers = leases.closers();
        this.item = item;
    }

    /** Returns whether the caller is the {@code close} of one of this lease's items. */
    static boolean isClosingFor(Owner lease) {
        return CLOSING_FOR.isBound() && CLOSING_FOR.get().equals(lease);
    }

    /** Attaching does not search, so an item that was attached twice has two entries. Only the first closes it. */
    static void excuseRepeats(List<ApplicationItem> entries) {
        if (entries.size() > 1) {
            Set<AutoCloseable> seen = Collections.newSetFromMap(new IdentityHashMap<>(entries.size()));
            entries.forEach(entry -> entry.excused |= !seen.add(entry.item));
        }
    }

    @Override
    public AutoCloseable item() {
        return item;
    }

    boolean hasBegun() {
        return begun;
    }

    /** Runs the application's code, away from the loop. */
    void closeItem() {
        begun = true;
        ScopedValue.where(CLOSING_FOR, Objects.requireNonNull(lease)).run(() -> {
            try {
                item.close();
            } catch (Throwable e) {
                loop().errors().report("an item of a lease failed to close", e);
            }
        });
    }

    /** Lets the entry leave the tree, because its item has closed or is waited for no longer. */
    void excuse() {
        excused = true;
        advance();
    }

    @Override
    protected void stop() {
        if (!excused) {
            lease = parent();
            closers.submit(this);
        }
    }

    @Override
    protected boolean settled() {
        return excused;
    }

    /** Not the item's {@code toString}, which might block or throw as well. */
    @Override
    protected String detail() {
        return item.getClass().getName();
    }
}
