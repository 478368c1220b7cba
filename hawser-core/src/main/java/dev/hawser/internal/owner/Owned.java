package dev.hawser.internal.owner;

/** What the application holds for an entry of the tree, so that a lease can become that entry's owner. */
public interface Owned {
    Owner owner();
}
