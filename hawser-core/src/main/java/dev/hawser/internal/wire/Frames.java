package dev.hawser.internal.wire;

import java.lang.foreign.MemorySegment;

/**
 * The frames of the data path, which are read and written in place as 64-bit words.
 *
 * <pre>
 *  0      1       2     4                   8          16         24       32
 *  | type | flags | log | length or credits |                                       every frame
 *  | DATA |                                 | position | ack, if flagged | bytes of the log ...
 *  | SPAN                                   | position | ack      | length, more |
 *  | GRANT                                  | received | granted  | recall, refused pass |
 *  | ASK  |                                 | sent     | wanted   | kept   | recall, number |
 * </pre>
 *
 * The first word is called the lead. On a socket its upper half is the frame's length. On a queue pair the completion
 * gives the length, so the upper half carries credits. In a lead that a path passes to its connection, it is always the length.
 */
public final class Frames {
    public static final int HEADER = 8;
    public static final int MAX_LENGTH = 64 * 1024 + 256;

    /** The bytes reserved in each DATA frame for its envelope: the words before the log's bytes, present and future. */
    public static final int ENVELOPE_ROOM = 64;

    /** The most bytes of a log that one frame carries. */
    public static final int MAX_DATA = MAX_LENGTH - ENVELOPE_ROOM;

    public static final int DATA = 1;
    public static final int GRANT = 2;
    public static final int PING = 3;
    public static final int PONG = 4;
    public static final int CREDIT = 5;
    public static final int ASK = 6;

    // Only in a ring of shared memory.
    public static final int WRAP = 7;
    public static final int SLAB_DATA = 8;
    public static final int SLAB_OFFER = 9;
    public static final int SLAB_ANSWER = 10;
    public static final int SLAB_DROP = 11;

    // Only on a queue pair.
    public static final int CHUNK = 12;
    public static final int FRAGMENT = 13;
    public static final int ANNOUNCE = 14;

    /** The caller's clock, and as many numbers of calls that it has given up as the flags say. */
    public static final int CANCEL = 15;

    /** Only on a socket: a sealed frame follows this first word. */
    public static final int SEALED = 31;

    /** Only on a socket that is not sealed: like DATA, but the log's bytes follow the frame. */
    public static final int SPAN = 32;

    public static final int SPAN_LENGTH = 32;
    /** The most bytes that may follow a SPAN. */
    public static final int MAX_SPAN = 1024 * 1024 + 256;

    public static final int CANCEL_LENGTH = 40;
    public static final int MAX_CANCELS = 6;

    public static final int DATA_HEADER = 16;
    public static final int GRANT_LENGTH = 32;
    public static final int ASK_LENGTH = 40;
    public static final int PING_LENGTH = 16;
    public static final int CHUNK_LENGTH = 24;
    public static final int ANNOUNCE_LENGTH = 40;

    /** The most bytes that a CHUNK may ask for. */
    public static final int MAX_CHUNK = (1 << 20) + 4096;

    /** In DATA: send a GRANT as soon as the log has arrived up to the end of this frame. */
    public static final int ACK_NOW = 1;

    /** In DATA: the frame was cut to fit its receive, so larger ones are worth posting. */
    public static final int CUT = 2;

    /** With {@link #CUT}: the frame would have needed a receive of the largest size. */
    public static final int CUT_LARGE = 32;

    /** In CREDIT: spend all credits but two, because the sender needs room for the receives of a large message. */
    public static final int MAKE_ROOM = 1;

    /** In FRAGMENT: this is the end of the control frame. */
    public static final int LAST = 1;

    /** In GRANT: announce no messages for now, but send them as DATA. */
    public static final int NO_PLACING = 4;

    /** In DATA: the word after the position acknowledges the same stream's log of messages in the other direction. */
    public static final int ACKS_MESSAGES = 4;

    /** In DATA: like {@link #ACKS_MESSAGES}, for the stream's log of replies. */
    public static final int ACKS_REPLIES = 8;

    /** In ASK: the log ends at {@code wanted}. In GRANT: that end has been seen. */
    public static final int END = 1;

    /** In ASK: one message, not written yet, would fill the log from {@code sent} to {@code wanted}. */
    public static final int WHOLE = 2;

    /** In GRANT: the grant falls short of what was asked, because the receiving node is at its memory limit. */
    public static final int NO_MEMORY = 2;

    private Frames() {}

    /** Returns a frame's first word. */
    public static long lead(int type, int flags, int log, int length) {
        return type | flags << 8 | (long) log << 16 | (long) length << 32;
    }

    /** Returns one of a frame's words, which count from 0. */
    public static long word(MemorySegment frame, long at, int index) {
        return frame.get(Bytes.LONG, at + (long) index * Long.BYTES);
    }

    public static void setWord(MemorySegment frame, long at, int index, long value) {
        frame.set(Bytes.LONG, at + (long) index * Long.BYTES, value);
    }

    /** Replaces the length or the credits in a first word. */
    public static long withUpperHalf(long lead, int value) {
        return Integer.toUnsignedLong((int) lead) | (long) value << 32;
    }

    public static int type(long lead) {
        return (int) lead & 0xff;
    }

    public static int flags(long lead) {
        return (int) lead >>> 8 & 0xff;
    }

    public static int log(long lead) {
        return (int) lead >>> 16;
    }

    public static int length(long lead) {
        return (int) (lead >>> 32);
    }

    /** Returns the credits in a first word that came over a queue pair. */
    public static int credits(long lead) {
        return length(lead);
    }

    /** Returns the length of the whole frame, having checked it against {@code limit}. */
    public static int length(long lead, int limit) throws Violation {
        int length = length(lead);
        if (length < HEADER || length > limit) {
            throw new Violation("a frame's length is " + Integer.toUnsignedString(length)
                    + " bytes, outside the limits of " + HEADER + " to " + limit);
        }
        return length;
    }

    /** Returns a log position from the peer, having checked that it is small enough for sums not to overflow. */
    public static long checkPosition(long position) throws Violation {
        if (position >>> 62 != 0) {
            throw new Violation("it named the impossible position " + position + " of a log");
        }
        return position;
    }

    /** Returns whether a DATA frame has a word that acknowledges the other direction. */
    public static boolean hasAck(long lead) {
        return (flags(lead) & (ACKS_MESSAGES | ACKS_REPLIES)) != 0;
    }

    public static void checkLength(long lead, int least) throws Violation {
        if (length(lead) < least) {
            throw new Violation("a frame of type " + type(lead) + " is cut short at " + length(lead) + " bytes");
        }
    }

    /** Each stream has two logs in each direction: one for messages and requests, and one for replies. */
    public static int log(int stream, boolean replies) {
        return stream << 1 | (replies ? 1 : 0);
    }

    public static int streamOf(int log) {
        return log >>> 1;
    }

    public static boolean holdsReplies(int log) {
        return (log & 1) != 0;
    }

    /**
     * Returns a log's floor: the room that is always granted beyond what the receiving application has consumed. It is
     * also the log's first grant.
     */
    public static int floor(int log, int window) {
        return Math.min(window, streamOf(log) == 0 ? 16 * 1024 : 1024);
    }
}
