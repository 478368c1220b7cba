package dev.hawser.internal.wire;

import java.lang.foreign.MemorySegment;

/**
 * What the two ends say on a connection's service stream, about remote memory and leases. The borrower is the end that
 * reads and writes, and the lender the one whose memory it is. Each end can be both.
 */
public sealed interface Service {
    /** The service stream's number, which no application can use. */
    int STREAM = 0xffff;

    /** The most data in one message, so that it fits in one frame. */
    int MAX_DATA = 64 * 1024;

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

    /** Lender: how to reach it. {@code access} is a sum of {@link AccessFlags}, and 0 if the key was not bound. */
    record Bound(long key, int access, long size, long address, int remoteKey) implements Service {}

    /** Lender: a key that was bound has been revoked. */
    record Unbound(long key) implements Service {}

    /** Borrower: a read without the device. This and the next two each get a {@link Reply}, in order. */
    record Read(long key, long offset, int length) implements Service {}

    record Write(long key, long offset, MemorySegment data) implements Service {}

    /** Keeps a lease alive. */
    record Renew(long lease) implements Service {}

    /** {@code value} is a lease's time to live in nanoseconds, and {@code data} what was read. */
    record Reply(Verdict verdict, long value, MemorySegment data) implements Service {
        public static Reply of(Verdict verdict) {
            return new Reply(verdict, 0, MemorySegment.NULL);
        }
    }

    /** The codes are the places in this list. */
    enum Verdict {
        DONE,
        UNKNOWN,
        OUT_OF_RANGE,
        FORBIDDEN
    }
}
