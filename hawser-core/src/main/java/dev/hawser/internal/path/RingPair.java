package dev.hawser.internal.path;

import dev.hawser.internal.fabric.LocalSocket;
import dev.hawser.internal.fabric.Memory;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.memory.Unchecked;
import dev.hawser.internal.wire.Bytes;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;

/**
 * A connection's two rings of frames in shared memory. Each process writes only its own memory, and reads the other's.
 *
 * <pre>
 *  0            128       136       256
 *  | consumed   | sleeps  | blocked | frames, each at a multiple of 64 ...
 * </pre>
 *
 * <p>The reader polls the word where the next frame will begin. The writer clears that word before it publishes the frame before it, so a word that is not 0 is a new frame's first. A WRAP frame sends the reader back to the start. In odd laps the top bit of each first word is flipped, so a peer that has stopped cannot keep the reader going round its old frames.
 *
 * <p>An end counts up {@code sleeps} before it stops polling, and then looks once more. The other end writes, and then reads {@code sleeps}. With a full fence in between on both sides, at least one of them sees the other's write, so no wake-up is lost.
 *
 * <p>The peer can change its memory at any time, so each word is read once, and that copy is checked.
 */
final class RingPair {
    static final int BYTES = 16 * 1024;

    /** A message of 4 KiB fits one frame. */
    static final int MAX_FRAME = Pool.SMALL;

    /** How many bytes of the other ring this end has finished with. */
    private static final int CONSUMED = 0;

    private static final int SLEEPS = 128;

    /** Not 0 while this end waits for room in its ring. */
    private static final int BLOCKED = 136;

    private static final int START = 256;
    private static final int CAPACITY = BYTES - START;
    private static final int CACHE_LINE = 64;

    /** A writer is blocked only when more than this is unread, so the reader's next report is sure to come. */
    private static final int REPORT_EVERY = CAPACITY / 4;

    private static final long WRAP = Frames.lead(Frames.WRAP, 0, 0, Frames.HEADER);
    private static final VarHandle ORDERED = ValueLayout.JAVA_LONG.varHandle();

    final MemorySegment own;
    final MemorySegment peer;

    /** The address of {@link #peer} for {@link Unchecked}, or 0. */
    final long peerBase;

    private final long ownBase;
    private final LocalSocket socket;

    // A position counts all bytes that have gone through a ring. It is the position of the lap, plus an offset.
    private long writeLap = -START;
    private int writeAt = START;
    private long writeLapBit;

    /** The offset up to which this end may write without another look at what the peer has consumed. */
    private int writeLimit = BYTES;

    /** The offset of a word beyond {@link #writeAt} that is known to be 0, or START. */
    private int cleared = START;

    private long peerConsumed;
    private long blockedAtConsumed;
    private long sleepsAnswered;

    private long readLap = -START;
    private int readAt = START;
    private long readLapBit;
    private long reported;
    private long sleeps;

    RingPair(Memory own, Memory peer, LocalSocket socket) {
        this.own = own.segment();
        this.peer = peer.segment();
        this.ownBase = own.allowsUnchecked() ? this.own.address() : 0;
        this.peerBase = peer.allowsUnchecked() ? this.peer.address() : 0;
        this.socket = socket;
    }

    // ---- Writing

    /** Returns whether a frame of this length is known to fit at {@link #writeAt}, with the next frame's first word. */
    boolean fits(int length) {
        return writeAt + padded(length) < writeLimit;
    }

    /** Like {@link #fits}, but looks for more room, and wraps if it has to. */
    boolean makeRoom(int length) throws Violation {
        if (fits(length)) {
            return true;
        }
        long free = CAPACITY - (written() - peerConsumed());
        int toEnd = BYTES - writeAt;
        if (padded(length) >= toEnd && free > toEnd) {
            set(START, 0);
            setRelease(writeAt, WRAP ^ writeLapBit);
            writeLapBit ^= Long.MIN_VALUE;
            writeLap += CAPACITY;
            writeAt = START;
            cleared = START;
            free -= toEnd;
        }
        writeLimit = (int) Math.min(BYTES, writeAt + free);
        return fits(length);
    }

    /** Returns the offset in {@link #own} of the frame that is being written. */
    int writeAt() {
        return writeAt;
    }

    void set(int at, long word) {
        if (ownBase != 0) {
            Unchecked.set(ownBase + at, word);
        } else {
            own.set(Bytes.LONG, at, word);
        }
    }

    /** Publishes the frame at {@link #writeAt}, all of which but its first word has been written. */
    void publish(long lead) {
        int at = writeAt;
        assert fits(Frames.length(lead));
        int length = padded(Frames.length(lead));
        int next = at + length;
        if (next != cleared) {
            set(next, 0);
        }
        setRelease(at, lead ^ writeLapBit);
        writeAt = next;
        // If the next frame is as long as this one, the peer then need not wait for that store to another cache line.
        cleared = next + length < writeLimit ? next + length : START;
        if (cleared != START) {
            set(cleared, 0);
        }
    }

    long written() {
        return writeLap + writeAt;
    }

    /** Returns the position up to which the peer has finished with this end's frames. */
    long peerConsumed() throws Violation {
        long position = getAcquire(CONSUMED);
        if (position < peerConsumed || position > written() || position % CACHE_LINE != 0) {
            throw new Violation(
                    "it claims to have read the ring up to " + position + ", with " + written() + " written");
        }
        peerConsumed = position;
        return position;
    }

    /** Sets whether the peer is to wake this end when it has made room. */
    void setBlocked(boolean blocked) {
        blockedAtConsumed = peerConsumed;
        setRelease(BLOCKED, blocked ? 1 : 0);
    }

    /** Returns whether the peer has consumed more since this end became blocked. */
    boolean hasNewRoom() {
        return getAcquire(CONSUMED) != blockedAtConsumed;
    }

    /** Wakes the peer if it has stopped polling since it was last woken. Call it after writing. */
    void wakePeer() {
        VarHandle.fullFence();
        long count = getAcquire(SLEEPS);
        if (count != sleepsAnswered) {
            sleepsAnswered = count;
            socket.wakePeer();
        }
    }

    // ---- Reading

    /** Returns the next frame's first word, or 0 if there is none yet. */
    long peek() {
        long word = getAcquire(readAt);
        if (word == 0) {
            return 0;
        }
        // Most frames reach into a second cache line. Start to fetch it.
        var _ = getAcquire((readAt + CACHE_LINE) & (BYTES - 1));
        return word ^ readLapBit;
    }

    /** Returns the offset in {@link #peer} of the frame that {@code lead} begins, having checked that it lies in the ring. */
    int locate(long lead) throws Violation {
        int length = Frames.length(lead);
        if (Frames.type(lead) == Frames.WRAP
                ? lead != WRAP
                : length < Frames.HEADER || length > MAX_FRAME || readAt + padded(length) >= BYTES) {
            throw new Violation("a frame of " + Integer.toUnsignedString(length) + " bytes does not fit its ring");
        }
        return readAt;
    }

    long word(int at) {
        return peerBase != 0 ? Unchecked.get(peerBase + at) : peer.get(Bytes.LONG, at);
    }

    /** Moves past the frame that {@code lead} begins. The peer may overwrite it from now on. */
    void consume(long lead) {
        if (Frames.type(lead) == Frames.WRAP) {
            readLap += CAPACITY;
            readLapBit ^= Long.MIN_VALUE;
            readAt = START;
        } else {
            readAt += padded(Frames.length(lead));
        }
        if (readLap + readAt - reported >= REPORT_EVERY) {
            report();
        }
    }

    /** Tells the peer how much has been consumed. */
    void report() {
        reported = readLap + readAt;
        setRelease(CONSUMED, reported);
        VarHandle.fullFence();
        if (getAcquire(BLOCKED) != 0) {
            wakePeer();
        }
    }

    /** Asks the peer for a wake-up. The caller must then look at the rings once more. */
    void arm() {
        setRelease(SLEEPS, ++sleeps);
        VarHandle.fullFence();
    }

    private long getAcquire(int at) {
        return peerBase != 0 ? Unchecked.getAcquire(peerBase + at) : (long) ORDERED.getAcquire(peer, (long) at);
    }

    private void setRelease(int at, long word) {
        if (ownBase != 0) {
            Unchecked.setRelease(ownBase + at, word);
        } else {
            ORDERED.setRelease(own, (long) at, word);
        }
    }

    private static int padded(int length) {
        return (length + CACHE_LINE - 1) & -CACHE_LINE;
    }
}
