package dev.hawser.internal.stream;

import dev.hawser.HawserException;
import dev.hawser.internal.memory.Chunk;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The loan of a whole buffer, in which a message then travels to the loop. Each buffer keeps its own. */
final class Parcel extends Loan {
    final Chunk chunk;

    /** Set only while it is lent, so that a pooled buffer keeps no stream alive. */
    private @Nullable Outbox outbox;

    // What the outbox reads once it has been sent.
    int length;
    int tag;

    @Nullable
    Parcel next;

    /** The message that this only keeps a place in the queue for, if any. */
    @Nullable
    InPlace standsFor;

    private Parcel(Chunk chunk) {
        this.chunk = chunk;
    }

    /** Lends a buffer, and takes over the caller's reference to it. */
    static Parcel of(Chunk chunk, Outbox outbox, int size) {
        Parcel parcel = chunk.attachment() instanceof Parcel kept ? kept : new Parcel(chunk);
        chunk.attach(parcel);
        parcel.outbox = outbox;
        parcel.standsFor = null;
        var _ = parcel.lend(chunk.memory(), FrameBuilder.PAYLOAD_OFFSET, size);
        return parcel;
    }

    @Override
    void commit(int count, int recordTag) throws HawserException {
        Outbox lender = Objects.requireNonNull(outbox);
        outbox = null;
        length = count;
        tag = recordTag;
        lender.commit(this);
    }

    @Override
    void cancel() {
        outbox = null;
        chunk.release();
    }
}
