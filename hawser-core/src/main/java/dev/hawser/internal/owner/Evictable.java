package dev.hawser.internal.owner;

/**
 * An {@link Owner} that an operator may end on its own. Ending any other kind of owner would leave its parent broken.
 */
public interface Evictable {
    /**
     * Ends this owner without waiting for a peer, and reports {@code why} to its users where it can. Call it on the
     * owner's loop. The default suits an owner with no peer of its own: it evicts the descendants, and closes.
     */
    default void evict(String why) {
        below((Owner) this, why);
        ((Owner) this).close();
    }

    /**
     * Evicts the nearest evictable descendants of {@code owner}, so that closing {@code owner} does not close
     * them gracefully.
     */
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
