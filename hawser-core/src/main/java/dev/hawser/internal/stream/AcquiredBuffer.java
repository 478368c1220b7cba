package dev.hawser.internal.stream;

import dev.hawser.HawserException;
import dev.hawser.SendBuffer;
import dev.hawser.internal.fabric.Copies;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Unchecked;
import dev.hawser.internal.wire.Bytes;
import dev.hawser.internal.wire.Records;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Room for one record's payload, which one thread has acquired to fill. Instances are reused, so acquiring
 * allocates nothing.
 */
final class AcquiredBuffer implements SendBuffer {
    private static final long NOBODY = 0;

    /** The id of the thread that acquired the buffer. Storing the Thread itself would cost a GC write barrier. */
    private long holder;

    private @Nullable LogWriter log;
    private @Nullable LogSegment segment;
    private MemorySegment memory = MemorySegment.NULL;

    /**
     * Set only for a log's claim. The log calls {@link #checkFromNowOn} on this loop before the memory can be freed, so
     * until then the loop's thread may write through {@link Unchecked}.
     */
    private final @Nullable Loop loop;

    /** The address of {@link #memory} for {@link Unchecked}, or 0. */
    private long base;

    private int offset;
    private int size;
    private boolean segmentHandedOut;

    AcquiredBuffer(@Nullable Loop loop) {
        this.loop = loop;
    }

    /** Gives the calling thread the payload of the record at {@code recordOffset} in a segment. */
    @SuppressWarnings("ReferenceEquality")
    AcquiredBuffer assign(LogWriter writer, LogSegment target, int recordOffset, int bytes) {
        if (segment != target) {
            log = writer;
            segment = target;
            memory = target.memory;
            base = chunk().base();
        }
        holder = Thread.currentThread().threadId();
        offset = recordOffset + Records.HEADER;
        size = bytes;
        return this;
    }

    /** Lets go of the log and the buffer, so that neither keeps the other alive. */
    void forget() {
        log = null;
        segment = null;
        memory = MemorySegment.NULL;
        base = 0;
    }

    /** On the loop: stops unchecked writes, because the log has ended and the node may free the memory at any time. */
    void checkFromNowOn() {
        base = 0;
    }

    Chunk chunk() {
        return Objects.requireNonNull(logSegment().chunk);
    }

    LogSegment logSegment() {
        return Objects.requireNonNull(segment);
    }

    int recordOffset() {
        return offset - Records.HEADER;
    }

    @Override
    public int size() {
        checkHolder();
        return size;
    }

    @Override
    public MemorySegment segment() {
        MemorySegment payload = memory.asSlice(index(0, 0), size);
        segmentHandedOut = true;
        return payload;
    }

    @Override
    public void putByte(int at, byte value) {
        memory.set(ValueLayout.JAVA_BYTE, index(at, Byte.BYTES), value);
    }

    @Override
    public void putInt(int at, int value) {
        memory.set(Bytes.INT, index(at, Integer.BYTES), value);
    }

    @Override
    public void putLong(int at, long value) {
        int index = index(at, Long.BYTES);
        if (loop != null && loop.inLoop() && base != 0) {
            Unchecked.set(base + index, value);
        } else {
            memory.set(Bytes.LONG, index, value);
        }
    }

    @Override
    public void put(int at, MemorySegment source, long sourceOffset, int count) {
        Copies.copy(source, sourceOffset, memory, index(at, count), count);
    }

    @Override
    public void send(int count) throws HawserException {
        send(count, Records.PLAIN, 0);
    }

    /** The buffer must have room for the tag's trailer after {@code count} bytes. */
    void send(int count, int tag, long timing) throws HawserException {
        checkHolder();
        if (Integer.compareUnsigned(count, size) > 0) {
            throw new IndexOutOfBoundsException("a buffer of " + size + " bytes cannot send " + count);
        }
        if (segmentHandedOut) {
            // The application may have copied from a mapped file itself. Raise any fault before the record is sent.
            Copies.raiseFault();
            segmentHandedOut = false;
        }
        holder = NOBODY;
        Objects.requireNonNull(log).sendAcquired(this, count, tag, timing);
    }

    @Override
    public void close() {
        if (holder == Thread.currentThread().threadId()) {
            holder = NOBODY;
            Objects.requireNonNull(log).cancelAcquired(this);
        }
    }

    private int index(int at, int count) {
        checkHolder();
        return offset + Bytes.checkRange(at, count, size);
    }

    private void checkHolder() {
        if (holder != Thread.currentThread().threadId()) {
            throw new IllegalStateException("this send buffer has been sent or closed, or another thread acquired it");
        }
    }
}
