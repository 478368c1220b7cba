package dev.hawser.internal.stream;

import dev.hawser.HawserException;
import dev.hawser.SendBuffer;
import dev.hawser.internal.fabric.Copies;
import dev.hawser.internal.wire.Bytes;
import dev.hawser.internal.wire.Records;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Objects;

/** Part of a pooled buffer, lent to one thread to fill. Loans are reused, so lending allocates nothing. */
abstract sealed class Loan implements SendBuffer permits Claim, Parcel {
    private static final long NOBODY = 0;

    /** A thread's id, since storing a reference would cost a write barrier. */
    private long holder;

    private MemorySegment memory = MemorySegment.NULL;
    private int size;

    int offset;

    /** Sends the first {@code length} bytes of a loan that has just ended. */
    abstract void commit(int length, int tag) throws HawserException;

    /** Gives back the room of a loan that has just ended. */
    abstract void cancel();

    @SuppressWarnings("ReferenceEquality")
    final Loan lend(MemorySegment in, int at, int bytes) {
        holder = Thread.currentThread().threadId();
        if (memory != in) {
            memory = in;
        }
        offset = at;
        size = bytes;
        return this;
    }

    final boolean isLent() {
        return holder != NOBODY;
    }

    @Override
    public final int size() {
        checkHolder();
        return size;
    }

    @Override
    public final MemorySegment segment() {
        return memory.asSlice(index(0, 0), size);
    }

    @Override
    public final void putByte(int at, byte value) {
        memory.set(ValueLayout.JAVA_BYTE, index(at, Byte.BYTES), value);
    }

    @Override
    public final void putInt(int at, int value) {
        memory.set(Bytes.INT, index(at, Integer.BYTES), value);
    }

    @Override
    public final void putLong(int at, long value) {
        memory.set(Bytes.LONG, index(at, Long.BYTES), value);
    }

    @Override
    public final void put(int at, MemorySegment source, long sourceOffset, int count) {
        Copies.copy(source, sourceOffset, memory, index(at, count), count);
    }

    @Override
    public final void send(int count) throws HawserException {
        send(count, Records.tag(Records.MESSAGE, 0));
    }

    final void send(int count, int tag) throws HawserException {
        var _ = index(0, count);
        // The application may have filled the buffer from a mapped file itself.
        Copies.raiseFault();
        holder = NOBODY;
        commit(count, tag);
    }

    @Override
    public final void close() {
        if (holder == Thread.currentThread().threadId()) {
            holder = NOBODY;
            cancel();
        }
    }

    private int index(int at, int count) {
        checkHolder();
        return offset + Objects.checkFromIndexSize(at, count, size);
    }

    private void checkHolder() {
        if (holder != Thread.currentThread().threadId()) {
            throw new IllegalStateException("this send buffer has been sent or closed, or another thread acquired it");
        }
    }
}
