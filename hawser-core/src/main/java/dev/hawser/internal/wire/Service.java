package dev.hawser.internal.wire;

/**
 * What the two ends say on a connection's service stream, about the queue pairs and keys of remote memory. {@link ServiceRequests} has the rest. The borrower is the end that
 * reads and writes, and the lender the one whose memory it is. Each end can be both.
 */
public sealed interface Service {
    /** The service stream's number, which no application can use. */
    int STREAM = 0x7fff;

    /** Borrower: here is a queue pair. It sends no other until this one has been {@link Dropped}. */
    record Open(Control.Offer offer) implements Service {}

    /** Lender: here is the other. */
    record Opened(Control.Answer answer) implements Service {}

    /** Borrower: end the queue pair. */
    record Drop() implements Service {}

    /**
     * Lender, once for each {@link Open}: its queue pair is gone, with all keys, and nothing more lands through it.
     *
     * @param revocation whether that was done to take memory back, rather than because of a fault
     */
    record Dropped(boolean revocation, String reason) implements Service {}

    /** Borrower: make this key good on the queue pair. */
    record Bind(long key) implements Service {}

    /** Lender: how to reach it. {@code access} is a sum of {@code AccessFlags}, and 0 if the key was not bound. */
    record Bound(long key, int access, long size, long address, int remoteKey) implements Service {}

    /** Lender: a key that was bound has been revoked. */
    record Unbound(long key) implements Service {}
}
