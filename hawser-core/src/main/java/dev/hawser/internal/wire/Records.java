package dev.hawser.internal.wire;

/**
 * The records of a log, one for each message.
 *
 * <pre>
 *  0                            4                          8
 *  | size, unpadded (top bit)   | kind (top 3 bits), call  | payload, padded with zeros to a multiple of 8
 * </pre>
 *
 * A record whose payload is sent from the application's own memory has no padding. Frames may cut a log anywhere
 * but inside a record's header.
 */
public final class Records {
    public static final int HEADER = 8;

    public static final int MESSAGE = 0;
    public static final int REQUEST = 1;
    public static final int REPLY = 2;

    /** Among replies: a code and a text, in place of a reply. */
    public static final int ERROR = 3;

    /** Among replies: numbers of calls that a draining server has taken. The tag's call is 1 in the last such record. */
    public static final int DRAIN = 4;

    /** The {@link #ERROR} code of a request that was not run. */
    public static final int NOT_RUN = -3;

    public static final int MAX_CALL = (1 << 29) - 1;

    /** The tag of a message that is no part of a call. */
    public static final int PLAIN = 0;

    /** Each part takes three SENDs, so smaller ones are cheaper to copy. */
    private static final int SMALLEST_AVERAGE_PART = 32 * 1024;

    private static final long UNPADDED = 1L << 31;

    private Records() {}

    public static int tag(int kind, int call) {
        return kind << 29 | call;
    }

    public static int kind(int tag) {
        return tag >>> 29;
    }

    public static int call(int tag) {
        return tag & MAX_CALL;
    }

    public static long header(int size, int tag) {
        return size | (long) tag << 32;
    }

    /** Returns the header of an unpadded record. It is never 0, so callers can use 0 for "no header". */
    public static long unpaddedHeader(int size, int tag) {
        return header(size, tag) | UNPADDED;
    }

    /** Returns how many bytes of a record's size follow the application's: a request ends with its {@link Timing}. */
    public static int trailer(int tag) {
        return kind(tag) == REQUEST ? Timing.BYTES : 0;
    }

    public static int size(long header) {
        return (int) header & Integer.MAX_VALUE;
    }

    public static int tagOf(long header) {
        return (int) (header >>> 32);
    }

    /** Returns how much of a log a padded record takes. */
    public static int length(int size) {
        return (size + HEADER + 7) & ~7;
    }

    /** Returns how much of a log the record with this header takes. Its size must have been checked. */
    public static int lengthOf(long header) {
        return (header & UNPADDED) == 0 ? length((int) header) : HEADER + size(header);
    }

    /** Returns whether a message of this size, in this many separate parts, may be announced rather than sent as DATA. */
    public static boolean isLarge(int size, int parts) {
        return size > Frames.MAX_DATA - HEADER && parts <= 4 + size / SMALLEST_AVERAGE_PART;
    }
}
