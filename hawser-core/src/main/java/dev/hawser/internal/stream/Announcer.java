package dev.hawser.internal.stream;

import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Pinned;
import dev.hawser.internal.path.Path;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Records;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Sends a {@link SendLog}'s large messages on RDMA. Each part of such a message is only announced, and then counts as sent. The peer's {@link PlacedMessages} asks for the bytes when it has posted receives for them. Runs on the loop.
 *
 * <p>A <em>pass</em> ends whenever the log goes back to what is confirmed. All announcements of a pass take one path, and so arrive in order.
 */
final class Announcer {
    private final int id;
    private final Rails rails;
    private int pass = 1;
    private @Nullable Path path;
    private boolean declined;

    // The message that is being announced, or was announced last.
    private long start;
    private long end;
    private long header;

    /** The bytes that have been announced in this pass and not asked for. */
    private long unfilled;

    private long announcedUntil;
    private long highestFilled;

    Announcer(int id, Rails rails) {
        this.id = id;
        this.rails = rails;
    }

    /** Returns whether {@code position} lies in the message that is being announced. */
    boolean covers(long position) {
        return position < end;
    }

    /** Returns whether that message starts at {@code position}, so that nothing of it has been announced. */
    boolean isBefore(long position) {
        return position == start && position < end;
    }

    long end() {
        return end;
    }

    /** Returns the end of the furthest range that the peer has asked for. */
    long highestFilled() {
        return highestFilled;
    }

    /** Returns whether a DATA frame that went now could overtake a large message. */
    boolean hasUnfilled(long confirmed) {
        return unfilled > 0 && confirmed < announcedUntil;
    }

    /** Decides whether the record at the start of a segment is announced. Unless the answer is NO, it is now covered. */
    Pinned consider(LogSegment segment) {
        long word = segment.header != 0
                ? segment.header
                : Objects.requireNonNull(segment.chunk).word(0);
        int parts = segment.inPlace == null ? 1 : segment.inPlace.segmentCount();
        Pinned worst = declined || !Records.isLarge(Records.size(word), parts) ? Pinned.NO : Pinned.YES;
        LogSegment part = segment;
        for (int i = 0; i < parts && worst != Pinned.NO; i++, part = part.next) {
            Chunk chunk = Objects.requireNonNull(Objects.requireNonNull(part).chunk);
            // A single byte is the answer to a request that cannot be met.
            Pinned answer = chunk.capacity() < 2 ? Pinned.NO : rails.pin(chunk, false);
            worst = answer.compareTo(worst) > 0 ? answer : worst;
        }
        start = segment.start;
        header = word;
        end = worst == Pinned.NO ? 0 : start + Records.lengthOf(word);
        return worst;
    }

    /** Announces the part of the log from {@code from} to {@code to}, and returns false if it cannot take this path now. */
    boolean announce(Path via, long from, long to, int priority) {
        long payload = start + Records.HEADER;
        long offset = Math.max(from, payload) - payload;
        long length = Math.min(to - payload, Records.size(header)) - offset;
        if ((path != null && !path.equals(via))
                || !via.sendWords(
                        Frames.lead(Frames.ANNOUNCE, 0, id, Frames.ANNOUNCE_LENGTH),
                        start,
                        header,
                        offset | length << 32,
                        Integer.toUnsignedLong(pass) | (long) priority << 32)) {
            return false;
        }
        path = via;
        unfilled += length;
        announcedUntil = to;
        return true;
    }

    void onFilled(long position, int length) {
        unfilled = Math.max(0, unfilled - length);
        highestFilled = Math.max(highestFilled, position + length);
    }

    /** Takes what a GRANT says, and returns whether the peer has refused this pass. */
    boolean onGrant(int refusedPass, boolean noPlacing) {
        declined = noPlacing;
        return refusedPass == pass;
    }

    void beginPass() {
        pass++;
        path = null;
        end = 0;
        unfilled = 0;
    }
}
