package dev.hawser.internal.wire;

/**
 * The messages on a connection's service stream that manage the queue pairs and keys of remote memory. The stream's
 * other messages are in {@link ServiceRequests}. The initiator is the end that reads and writes, and the target is the
 * end that exposes its memory. Each end can be both. Each rail has queue pairs and keys of its own.
 */
public sealed interface Service {
    /** The service stream's number, which no application can use. */
    int STREAM = 0x7fff;

    /** From the initiator: offers a queue pair. It offers no other until this one has been {@link Dropped}. */
    record Open(Control.Offer offer) implements Service {}

    /** From the target: answers an {@link Open} with the target's own queue pair. */
    record Opened(Control.Answer answer) implements Service {}

    /** From the initiator: asks the target to destroy its queue pair. */
    record Drop() implements Service {}

    /**
     * From the target, once for each {@link Open}: its queue pair and all the keys bound to it are gone, so no further
     * access can arrive through it.
     *
     * @param revocation whether the queue pair was destroyed to revoke access to memory, rather than for a fault
     */
    record Dropped(boolean revocation, String reason) implements Service {}

    /** From the initiator: asks the target to make this key usable on the queue pair. */
    record Bind(long key) implements Service {}

    /**
     * From the target: how to reach a key's memory on the queue pair. {@code access} is a sum of {@code AccessFlags},
     * or 0 if the key was not bound.
     */
    record Bound(long key, int access, long size, long address, int remoteKey) implements Service {}

    /** From the target: a key that was bound has been revoked. */
    record Unbound(long key) implements Service {}
}
