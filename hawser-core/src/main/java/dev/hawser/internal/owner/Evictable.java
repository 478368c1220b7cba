package dev.hawser.internal.owner;

/** An {@link Owner} that an operator can end by itself. Any other would leave its owner broken. */
public interface Evictable {
    /** On its loop: ends without waiting for a peer, and gives its holders the reason where it can. One that has no peer of its own only needs closing. */
    default void evict(String why) {
        below((Owner) this, why);
        ((Owner) this).close();
    }

    /** Evicts the nearest owners below {@code owner} that can be, so that they are not closed gracefully with it. */
    static void below(Owner owner, String why) {
        for (Owner child : owner.children()) {
            if (!(child instanceof Evictable evictable)) {
                below(child, why);
            } else if (child.loop().inLoop()) {
                child.guarded(() -> evictable.evict(why));
            } else {
                child.loop().execute(() -> child.guarded(() -> evictable.evict(why)));
            }
        }
    }
}
