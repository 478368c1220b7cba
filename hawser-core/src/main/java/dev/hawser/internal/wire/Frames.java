package dev.hawser.internal.wire;

import java.lang.foreign.MemorySegment;

/**
 * The frame header, and the frames of the data path, which are read and written in place.
 *
 * <pre>
 *  0      1       2        4        8         12    16    20         24
 *  | type | flags | stream | length | credits | seq | ack | consumed | records ...
 *  \_________ every frame ___________________/ \__ DATA and ACK ____/ \_ DATA
 * </pre>
 */
public final class Frames {
    public static final int HEADER = 12;
    public static final int STREAM_HEADER = 24;

    /** PING and PONG carry a 32-bit token. */
    public static final int PING_LENGTH = 16;

    public static final int MAX_LENGTH = 64 * 1024 + 256;

    public static final int DATA = 1;
    public static final int ACK = 2;
    public static final int PING = 3;
    public static final int PONG = 4;
    public static final int CREDIT = 5;
    public static final int PART = 6;

    /** Asks for an acknowledgement as soon as the frames up to this one's {@code seq} have arrived. */
    public static final int ACK_NOW = 1;

    private Frames() {}

    /** Writes the common header, with no credits. */
    public static void writeHeader(MemorySegment to, long at, int type, int flags, int stream, int length) {
        to.set(Bytes.LONG, at, lead(type, flags, stream, length));
        writeCredits(to, at, 0);
    }

    /** Writes a DATA or ACK frame's header up to its feedback, with no credits. */
    public static void writeStreamHeader(MemorySegment to, long at, long lead, int sequence) {
        to.set(Bytes.LONG, at, lead);
        to.set(Bytes.LONG, at + 8, (long) sequence << 32);
    }

    /** Returns a frame's first 8 bytes as one word. Each access to a segment costs some 20 instructions. */
    public static long lead(int type, int flags, int stream, int length) {
        return type | flags << 8 | (long) stream << 16 | (long) length << 32;
    }

    public static long lead(MemorySegment frame, long at) {
        return frame.get(Bytes.LONG, at);
    }

    public static void writeCredits(MemorySegment to, long at, int credits) {
        to.set(Bytes.INT, at + 8, credits);
    }

    /** Writes a PING or PONG's token, which {@link #sequence} reads. */
    public static void writeToken(MemorySegment to, long at, int token) {
        to.set(Bytes.INT, at + 12, token);
    }

    public static void writeFeedback(MemorySegment to, long at, int ack, int consumed) {
        to.set(Bytes.LONG, at + 16, Integer.toUnsignedLong(ack) | (long) consumed << 32);
    }

    public static int type(long lead) {
        return (int) lead & 0xff;
    }

    public static int flags(long lead) {
        return (int) lead >>> 8 & 0xff;
    }

    public static int stream(long lead) {
        return (int) lead >>> 16;
    }

    public static int length(long lead) {
        return (int) (lead >>> 32);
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

    public static int credits(MemorySegment frame, long at) {
        return frame.get(Bytes.INT, at + 8);
    }

    public static int sequence(MemorySegment frame, long at) {
        return frame.get(Bytes.INT, at + 12);
    }

    /** Returns a DATA or ACK frame's last two fields as one word, for {@link #ack} and {@link #consumed}. */
    public static long feedback(MemorySegment frame, long at) {
        return frame.get(Bytes.LONG, at + 16);
    }

    public static int ack(long feedback) {
        return (int) feedback;
    }

    public static int consumed(long feedback) {
        return (int) (feedback >>> 32);
    }
}
