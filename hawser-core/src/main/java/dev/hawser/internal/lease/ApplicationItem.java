package dev.hawser.internal.lease;

import dev.hawser.internal.owner.Owner;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The tree's entry for an application's own {@link AutoCloseable}, whose {@code close} may throw, block or call back
 * into Hawser.
 */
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

    /**
     * Attaching does not check for duplicates, so an item that was attached twice has two entries. This marks all but
     * the first in the list as having nothing to close.
     */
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

    /** Calls the item's {@code close}. Never called on the loop. */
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

    /** Uses the class name, because the item's {@code toString} might block or throw. */
    @Override
    protected String detail() {
        return item.getClass().getName();
    }
}
