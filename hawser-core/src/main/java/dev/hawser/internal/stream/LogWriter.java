package dev.hawser.internal.stream;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.internal.fabric.Copies;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.report.Tally;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Records;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The half of a {@link SendLog} that adds records to it.
 *
 * <p>Any thread may write. A writer takes the {@linkplain LogLock lock} only to copy its record. When the last segment (the tail) is full, the writer asks {@link SendAdmission} for another, fills it, and
 * only then links it.
 *
 * <p>A <em>claim</em> is an acquired buffer that lies in the tail, where the next record will go, so sending it needs
 * no copy. A log has at most one. If another writer adds a record first, the claim is <em>displaced</em>: it keeps its
 * memory, and its message is copied when it is sent.
 *
 * <p>This is a superclass so that a message reaches both halves through one object.
 */
abstract class LogWriter extends LogLock implements Tally {
    /** Up to this length, copying a record into the last segment is cheaper than a frame of its own. */
    private static final int WORTH_COPYING = 1024;

    final StreamContext context;
    final Loop loop;
    final int queueLimit;
    /** An empty segment that starts the chain, and is the whole chain while the log has no buffer. */
    final LogSegment anchor = new LogSegment(null);

    private final AcquiredBuffer claim;

    private final Signal sendSignal;

    /** Only the loop changes it. */
    volatile long confirmed;

    private volatile @Nullable HawserException refusal;

    // Under the lock.
    private LogSegment tail = anchor;
    private long tailStart;
    private long messages;
    private long bytes;

    /** A record that ends by this position can be written with no further check. */
    private long limit;

    /** Like {@link #limit}, for a claim. */
    private long claimLimit;

    /** Whether the room for the next record is claimed. Other writers must then use a new segment. */
    private boolean claimed;

    /** Whether the claim has been displaced, and its holder has not yet sent or closed it. */
    private boolean displaced;

    /** Whether a claim was displaced recently. If so, {@link #acquire} hands out separate segments instead. */
    private boolean contended;

    LogWriter(StreamContext context) {
        this.context = context;
        this.loop = context.loop();
        this.claim = new AcquiredBuffer(loop);
        this.queueLimit = context.options().get(Option.SEND_QUEUE);
        this.sendSignal = new Signal(loop) {
            @Override
            public void run() {
                sendWritten();
            }
        };
    }

    abstract SendAdmission admission();

    /** Called on the loop, for records that should not wait for the end of the turn. */
    abstract void sendAtOnce();

    /** Called on the loop, at the end of a turn before which records were added. */
    abstract void sendWritten();

    /** Adds a copy of a message, and returns false if {@code mode} finds no room for it. */
    boolean write(MemorySegment source, long offset, int size, int tag, SendAdmission.Mode mode)
            throws HawserException {
        return write(source, offset, size, tag, 0, mode);
    }

    /** Like the other {@code write}. {@code timing} is used only for a request. */
    boolean write(MemorySegment source, long offset, int size, int tag, long timing, SendAdmission.Mode mode)
            throws HawserException {
        int length = Records.length(size + Records.trailer(tag));
        // A mapped file may have to be read from its disk first, which the lock must not wait for.
        if (!source.isMapped()) {
            long position = lock();
            long end = position + length;
            if (!claimed && (end <= limit || fitsTail(position, length))) {
                try {
                    int at = (int) (position - tailStart);
                    Chunk chunk = Objects.requireNonNull(tail.chunk);
                    chunk.copyIn(source, offset, at + Records.HEADER, size);
                    if (source.isNative()) {
                        Copies.raiseFault();
                    }
                    seal(chunk, at, size, tag, timing);
                } catch (Throwable e) {
                    unlock(position);
                    throw e;
                }
                publish(end, size);
                return true;
            }
            unlock(position);
        }
        return writeInNewSegment(source, offset, size, tag, timing, mode);
    }

    /** Returns a buffer in which to write a message, or null if {@code mode} finds no room for it. */
    @Nullable
    AcquiredBuffer acquire(int size, SendAdmission.Mode mode) throws HawserException {
        int length = Records.length(size);
        long position = lock();
        if (!claimed && (position + length <= claimLimit || (!contended && fitsTail(position, length)))) {
            claimed = true;
            AcquiredBuffer buffer = claim.assign(this, tail, (int) (position - tailStart), size);
            unlock(position);
            return buffer;
        }
        unlock(position);
        LogSegment segment = admission().takeSegment(length, mode);
        return segment == null ? null : segment.acquiredBuffer().assign(this, segment, 0, size);
    }

    /** Adds the message in an acquired buffer. The caller loses the buffer, even if this throws. */
    @SuppressWarnings("ReferenceEquality")
    void sendAcquired(AcquiredBuffer buffer, int size, int tag, long timing) throws HawserException {
        if (buffer != claim) {
            LogSegment segment = buffer.logSegment();
            buffer.forget();
            append(segment, size, tag, timing);
            return;
        }
        long position = lock();
        if (claimed) {
            claimed = false;
            seal(buffer.chunk(), buffer.recordOffset(), size, tag, timing);
            publish(position + Records.length(size + Records.trailer(tag)), size);
            return;
        }
        unlock(position);
        try {
            int payload = claim.recordOffset() + Records.HEADER;
            var _ = write(claim.logSegment().memory, payload, size, tag, timing, SendAdmission.Mode.PROMISED);
        } finally {
            cancelAcquired(claim);
        }
    }

    @SuppressWarnings("ReferenceEquality")
    void cancelAcquired(AcquiredBuffer buffer) {
        LogSegment segment = buffer.logSegment();
        if (buffer != claim) {
            buffer.forget();
            admission().free(segment);
            return;
        }
        long position = lock();
        boolean retained = displaced;
        claimed = false;
        displaced = false;
        claim.forget();
        unlock(position);
        if (retained) {
            Objects.requireNonNull(segment.chunk).release();
        }
    }

    /** Adds a message whose bytes stay where they are, and returns false if {@code mode} finds no room for it. */
    boolean writeInPlace(InPlaceMessage message, long timing, SendAdmission.Mode mode) throws HawserException {
        int trailer = Records.trailer(message.tag);
        Chunk last = trailer == 0 ? null : takeTrailerBuffer();
        boolean linked = false;
        try {
            List<LogSegment> parts = message.segments(last);
            long charge = parts.stream().mapToLong(part -> part.charge).sum();
            if (admission().admit(Records.HEADER + message.size + trailer, charge, mode)) {
                long position = lockIfOpen();
                linked = true;
                if (last != null) {
                    last.setWord(0, timing);
                }
                linkAll(parts, position, message.size);
            }
            return linked;
        } finally {
            if (last != null && !linked) {
                last.release();
            }
        }
    }

    /** Adds a segment that holds one whole record. The caller keeps the segment if this throws. */
    void writeSegment(LogSegment segment, int size) throws HawserException {
        List<LogSegment> parts = List.of(segment);
        linkAll(parts, lockIfOpen(), size);
    }

    private Chunk takeTrailerBuffer() throws HawserException {
        checkOpen();
        try {
            return context.pool().take(Pool.SMALL);
        } catch (FabricException e) {
            throw context.outOfMemory(e);
        }
    }

    private void linkAll(List<LogSegment> parts, long start, int size) {
        long position = start;
        // Loop by index, because running out of heap for an iterator would leave the log locked.
        for (int i = 0; i < parts.size(); i++) {
            LogSegment part = parts.get(i);
            link(part, position);
            position += (part.header == 0 ? 0 : Records.HEADER) + part.memory.byteSize();
        }
        publish(position, size);
    }

    /** Refuses all further messages, with the first reason that was given. */
    void shut(HawserException reason) {
        long position = lock();
        if (refusal == null) {
            refusal = reason;
        }
        limit = 0;
        claimLimit = 0;
        displaceClaim();
        unlock(position);
        admission().onShut();
    }

    void checkOpen() throws HawserException {
        HawserException reason = refusal;
        if (reason != null) {
            throw Failures.during("send", reason);
        }
    }

    boolean isShut() {
        return refusal != null;
    }

    long confirmed() {
        return confirmed;
    }

    @Override
    public long get(Counter counter) {
        return counter == Counter.MESSAGES_SENT ? messages : counter == Counter.BYTES_SENT ? bytes : 0;
    }

    private boolean writeInNewSegment(
            MemorySegment source, long offset, int size, int tag, long timing, SendAdmission.Mode mode)
            throws HawserException {
        LogSegment segment = admission().takeSegment(Records.length(size + Records.trailer(tag)), mode);
        if (segment == null) {
            return false;
        }
        try {
            Copies.copy(source, offset, segment.memory, Records.HEADER, size);
        } catch (Throwable e) {
            admission().free(segment);
            // The node may have closed meanwhile, and freed the buffer.
            checkOpen();
            throw e;
        }
        append(segment, size, tag, timing);
        return true;
    }

    /** Adds a record whose payload lies in a separate segment. Takes ownership of the segment, even if it throws. */
    private void append(LogSegment segment, int size, int tag, long timing) throws HawserException {
        int length = Records.length(size + Records.trailer(tag));
        boolean linked = false;
        try {
            long position = lockIfOpen();
            seal(Objects.requireNonNull(segment.chunk), 0, size, tag, timing);
            boolean wasteful = length <= WORTH_COPYING || length <= segment.capacity / 4;
            if (wasteful && !claimed && position + length <= tailEnd()) {
                MemorySegment.copy(segment.memory, 0, tail.memory, position - tailStart, length);
            } else {
                link(segment, position);
                linked = true;
            }
            publish(position + length, size);
            if (linked && loop.inLoop()) {

                sendAtOnce();
            }
        } finally {
            if (!linked) {
                admission().free(segment);
            }
        }
    }

    private void link(LogSegment segment, long position) {
        displaceClaim();
        segment.start = position;
        segment.messagesBefore = messages;
        tail.next = segment;
        setTail(segment);
    }

    private void setTail(LogSegment segment) {
        tail = segment;
        tailStart = segment.start;
        limit = 0;
        claimLimit = 0;
    }

    /** The claim's holder keeps a reference to the buffer, and its message is copied when it is sent. */
    private void displaceClaim() {
        if (claimed) {
            claimed = false;
            displaced = true;
            contended = true;
            Objects.requireNonNull(tail.chunk).retain();
        }
    }

    private boolean fitsTail(long position, int length) {
        if (refusal != null) {
            return false;
        }
        limit = Math.min(tailEnd(), confirmed + queueLimit);
        if (tail.shared && length <= WORTH_COPYING) {
            limit = Math.min(limit, tailStart + tail.ownCacheLines((int) (position - tailStart)));
        }
        claimLimit = contended ? 0 : limit;
        return position + length <= tailEnd() && position - confirmed < queueLimit;
    }

    /**
     * Writes the header and any trailer of a record whose payload is in place, and clears its padding. The caller must hold the lock of
     * an open log, which guarantees that the node has not freed the chunk.
     */
    private static void seal(Chunk chunk, int at, int payload, int tag, long timing) {
        int size = payload + Records.trailer(tag);
        if (size != payload) {
            chunk.setWord(at + Records.HEADER + payload, timing);
        }
        chunk.setWord(at, Records.header(size, tag));
        int odd = size & 7;
        if (odd != 0) {
            int last = at + Records.HEADER + size - odd;
            chunk.setWord(last, chunk.word(last) & ((1L << (odd * Byte.SIZE)) - 1));
        }
    }

    /**
     * Returns the position up to which the tail may be filled. Records that share a segment must fit one frame, so that
     * the peer can deliver them in place.
     */
    private long tailEnd() {
        return tailStart + Math.min(tail.capacity, Frames.MAX_DATA);
    }

    private long lockIfOpen() throws HawserException {
        long position = lock();
        HawserException reason = refusal;
        if (reason != null) {
            unlock(position);
            throw Failures.during("send", reason);
        }
        return position;
    }

    /** Counts a message, unlocks the log at its end, and has the loop send it. */
    private void publish(long end, int size) {
        messages++;
        bytes += size;
        if (loop.inLoop()) {
            unlock(end);
            if (!sendSignal.isRaisedOnLoop()) {
                sendAtOnce();
                sendSignal.raiseOnLoop();
            }
        } else {
            // A full fence: either the loop sees the record, or this thread sees that it has to raise the signal.
            unlockWithFence(end);
            if (!sendSignal.isRaisedElsewhere()) {
                sendSignal.raiseElsewhere();
            }
        }
    }

    /** Counts a record of which the log keeps no copy, and returns where it ends. */
    long skipRecord(int size) throws HawserException {
        LogSegment segment = tail.chunk == null ? tail : new LogSegment(null);
        long position = lockIfOpen();
        if (!segment.equals(tail)) {
            link(segment, position);
        }
        long end = position + Records.HEADER + size;
        publish(end, size);
        return end;
    }

    // ---- Letting go of the chain, on the loop

    long messages() {
        return messages;
    }

    boolean hasTailToDrop() {
        return tail != anchor || contended;
    }

    /** Returns whether the tail is a buffer that the budget does not count. */
    boolean hasFreeTail() {
        return tail.charge == 0 && tail.capacity > 0;
    }

    /** Under the lock. */
    boolean isClaimed() {
        return claimed;
    }

    /** Under the lock: allows claims again, unless a displaced one is still held. */
    void forgetContention() {
        contended = displaced;
    }

    /** Under the lock, when the log ends. */
    void retireClaim() {
        claim.checkFromNowOn();
    }

    /** Under the lock: has the next writer begin a new chain, and returns the last segment of the old one. */
    LogSegment beginChain(long position) {
        LogSegment last = tail;
        if (!displaced) {
            claim.forget();
        }
        anchor.next = null;
        anchor.start = position;
        anchor.messagesBefore = messages;
        setTail(anchor);
        return last;
    }
}
