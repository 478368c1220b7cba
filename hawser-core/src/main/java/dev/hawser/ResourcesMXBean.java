package dev.hawser;

import java.util.List;

/**
 * The ledgers of this process's nodes that have {@link Option#JMX} set, on the platform's MBean server. It is
 * registered while there is such a node. Thread-safe.
 */
public interface ResourcesMXBean {
    /** Its object name. A second copy of Hawser in the JVM appends {@code ,copy=2}, and so on. */
    String NAME = "dev.hawser:type=Resources";

    /**
     * One {@link Resource}, at one moment.
     *
     * @param id the node's number and the entry's, such as {@code 1.14}
     * @param depth 0 for a node, 1 for what that owns, and so on
     */
    record Entry(String id, int depth, String kind, String state, long ageMillis, long pinnedBytes, String detail) {}

    /** Returns every entry, each before those that it owns. It waits for no loop. */
    List<Entry> getResources();

    /**
     * Ends an entry and all that it owns, without waiting for peers, and returns a description of the entry. Code that
     * is using it gets an error.
     *
     * @throws IllegalArgumentException if there is no such entry, or it can only end with its owner
     * @throws IllegalStateException if it is still closing after 30 s
     */
    String release(String id);
}
