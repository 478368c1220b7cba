package dev.hawser;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * An entry of a node's ledger, at one moment. Immutable; it keeps nothing open.
 *
 * @param id unique within the node
 * @param kind such as {@code connection}, {@code socket} or {@code queue-pair}
 * @param detail addresses, numbers and sizes, for people
 * @param pinnedBytes what this entry counts against {@link Option#PINNED_LIMIT}, without its children
 * @param children what it owns
 */
public record Resource(
        long id, String kind, String state, Duration age, String detail, long pinnedBytes, List<Resource> children) {
    /** Copies the children. */
    public Resource {
        children = List.copyOf(children);
    }

    /** Returns this entry and all below it, parents first. */
    public List<Resource> flatten() {
        List<Resource> all = new ArrayList<>(List.of(this));
        children.forEach(child -> all.addAll(child.flatten()));
        return all;
    }
}
