package dev.hawser.internal.stream;

import dev.hawser.HawserException;
import dev.hawser.SendBuffer;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.wire.Bytes;
import dev.hawser.internal.wire.Records;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Part of a pooled buffer, lent to one thread to fill. Each buffer keeps its loan, so lending allocates nothing. */
final class Loan implements SendBuffer {
    private @Nullable Thread holder;
    private @Nullable Outbox outbox;
    private @Nullable Chunk chunk;
    private int size;

    /** Whether a pooled buffer keeps it, so that it must not keep a stream alive. */
    private boolean pooled;

    // What the outbox reads once the loan has been sent.
    int offset;
    int length;
    int tag;

    @Nullable
    Loan next;

    /** The message that this loan only keeps a place in the queue for, if any. */
    @Nullable
    InPlace standsFor;

    /** Lends a whole buffer, and takes over the caller's reference to it. */
    static Loan of(Chunk chunk, Outbox outbox, int size) {
        Loan loan = chunk.attachment() instanceof Loan kept ? kept : new Loan();
        chunk.attach(loan);
        loan.pooled = true;
        loan.standsFor = null;
        return loan.lend(outbox, chunk, FrameBuilder.PAYLOAD_OFFSET, size);
    }

    @SuppressWarnings("ReferenceEquality")
    Loan lend(Outbox outbox, Chunk chunk, int offset, int size) {
        this.holder = Thread.currentThread();
        // Storing a reference costs a write barrier, and a stream's own loan mostly has these already.
        if (this.outbox != outbox || this.chunk != chunk) {
            this.outbox = outbox;
            this.chunk = chunk;
        }
        this.offset = offset;
        this.size = size;

        return this;
    }

    boolean isLent() {
        return holder != null;
    }

    Chunk chunk() {
        return Objects.requireNonNull(chunk);
    }

    @Override
    public int size() {
        checkHolder();
        return size;
    }

    @Override
    public MemorySegment segment() {
        return memory().asSlice(offset, size);
    }

    @Override
    public void putByte(int at, byte value) {
        memory().set(ValueLayout.JAVA_BYTE, index(at, Byte.BYTES), value);
    }

    @Override
    public void putInt(int at, int value) {
        memory().set(Bytes.INT, index(at, Integer.BYTES), value);
    }

    @Override
    public void putLong(int at, long value) {
        memory().set(Bytes.LONG, index(at, Long.BYTES), value);
    }

    @Override
    public void put(int at, MemorySegment source, long sourceOffset, int count) {
        MemorySegment.copy(source, sourceOffset, memory(), index(at, count), count);
    }

    @Override
    public void send(int count) throws HawserException {
        send(count, Records.tag(Records.MESSAGE, 0));
    }

    void send(int count, int recordTag) throws HawserException {
        checkHolder();
        Objects.checkFromIndexSize(0, count, size);
        length = count;
        tag = recordTag;
        giveUp().commit(this, chunk());
    }

    @Override
    public void close() {
        if (holder == Thread.currentThread()) {
            giveUp().cancel(this, chunk());
        }
    }

    private Outbox giveUp() {
        Outbox lender = Objects.requireNonNull(outbox);
        holder = null;
        if (pooled) {
            outbox = null;
        }
        return lender;
    }

    private MemorySegment memory() {
        checkHolder();
        return chunk().memory();
    }

    private int index(int at, int count) {
        return offset + Objects.checkFromIndexSize(at, count, size);
    }

    private void checkHolder() {
        if (holder != Thread.currentThread()) {
            throw new IllegalStateException("this send buffer has been sent or closed, or another thread acquired it");
        }
    }
}
