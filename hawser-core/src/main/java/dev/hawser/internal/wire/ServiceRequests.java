package dev.hawser.internal.wire;

import dev.hawser.Message;
import dev.hawser.SendBuffer;
import java.util.List;

/**
 * The requests of the service stream and their replies, which are read and written in place. Each request gets one
 * reply, in order.
 *
 * <pre>
 *  READ    | type (1) | key (8) | offset (8) | length (4) |
 *  WRITE   | type (1) | key (8) | offset (8) | data ...
 *  RENEW   | type (1) | lease (8) |
 *  REPLY   | type (1) | verdict (1) | a lease's time to live in ns (8) | data ...
 * </pre>
 */
public final class ServiceRequests {
    /** The outcome of a request. Its code on the wire is its index in this list. */
    public enum Verdict {
        DONE,
        UNKNOWN,
        OUT_OF_RANGE,
        FORBIDDEN,
        /** The memory could not be touched, as when a mapped file has been truncated. */
        FAULT,
        /** The target had no buffer for the data. */
        NO_MEMORY
    }

    /** The most data in one message, so that it fits in one frame. */
    public static final int MAX_DATA = 64 * 1024;

    public static final byte READ = 8;
    public static final byte WRITE = 9;
    public static final byte RENEW = 10;
    public static final byte REPLY = 11;

    public static final int READ_BYTES = 21;
    public static final int WRITE_HEADER = 17;
    public static final int RENEW_BYTES = 9;
    public static final int REPLY_HEADER = 10;

    private static final List<Verdict> VERDICTS = List.of(Verdict.values());

    private ServiceRequests() {}

    /** Returns a service message's type. For a request or a reply, first checks that its fixed fields are all there. */
    public static int type(Message message) throws Violation {
        int type = message.size() == 0 ? 0 : message.getByte(0);
        int least = switch (type) {
            case READ -> READ_BYTES;
            case WRITE -> WRITE_HEADER;
            case RENEW -> RENEW_BYTES;
            case REPLY -> REPLY_HEADER;
            default -> 1;
        };
        if (message.size() < least) {
            throw new Violation("a service message is cut short at " + message.size() + " bytes");
        }
        return type;
    }

    public static void putRead(SendBuffer out, long key, long offset, int length) {
        putStart(out, READ, key).putLong(9, offset);
        out.putInt(17, length);
    }

    public static void putWrite(SendBuffer out, long key, long offset) {
        putStart(out, WRITE, key).putLong(9, offset);
    }

    public static void putRenew(SendBuffer out, long lease) {
        putStart(out, RENEW, lease);
    }

    public static void putReply(SendBuffer out, Verdict verdict, long timeToLiveNs) {
        out.putByte(0, REPLY);
        out.putByte(1, (byte) VERDICTS.indexOf(verdict));
        out.putLong(2, timeToLiveNs);
    }

    /** Returns a request's key or lease. */
    public static long subject(Message request) {
        return request.getLong(1);
    }

    public static long offset(Message request) {
        return request.getLong(9);
    }

    public static int length(Message read) throws Violation {
        return ControlCodec.within("length of a read", read.getInt(17), 1, MAX_DATA);
    }

    public static Verdict verdict(Message reply) throws Violation {
        return VERDICTS.get(ControlCodec.within("verdict", reply.getByte(1), 0, VERDICTS.size() - 1));
    }

    public static long timeToLiveNs(Message reply) {
        return Math.max(0, reply.getLong(2));
    }

    private static SendBuffer putStart(SendBuffer out, byte type, long subject) {
        out.putByte(0, type);
        out.putLong(1, subject);
        return out;
    }
}
