package dev.hawser.internal.owner;

/**
 * An object that the application holds and that has an entry in the owner tree. A lease uses it to find the entry and
 * become its parent.
 */
public interface Owned {
    Owner owner();
}
