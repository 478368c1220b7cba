package dev.hawser.internal.owner;

/** What the owners of one node share: the lock on the tree's shape, and the source of ids. */
final class Tree {
    /** The placeholder tree of an owner that has not been adopted yet. */
    static final Tree UNPLANTED = new Tree();

    private long lastId;

    long nextId() {
        return ++lastId;
    }
}
