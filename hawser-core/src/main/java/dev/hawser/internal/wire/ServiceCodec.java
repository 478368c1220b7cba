package dev.hawser.internal.wire;

import java.lang.foreign.MemorySegment;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/** Turns {@link Service} messages into bytes and back. */
public final class ServiceCodec {
    private static final int MAX_LENGTH = 1100;

    private static final byte OPEN = 1;
    private static final byte OPENED = 2;
    private static final byte DROP = 3;
    private static final byte DROPPED = 4;
    private static final byte BIND = 5;
    private static final byte BOUND = 6;
    private static final byte UNBOUND = 7;

    private ServiceCodec() {}

    /** Returns the rail that an encoded message is about. */
    public static int railOf(byte[] message) {
        return message[0] >>> 4 & (ControlCodec.MAX_RAILS - 1);
    }

    public static byte[] encode(int rail, Service message) {
        ByteBuffer out = ByteBuffer.allocate(MAX_LENGTH).order(ByteOrder.LITTLE_ENDIAN);
        switch (message) {
            case Service.Open open -> out.put(OPEN).put(ControlCodec.encode(open.offer()));
            case Service.Opened opened -> out.put(OPENED).put(ControlCodec.encode(opened.answer()));
            case Service.Drop _ -> out.put(DROP);
            case Service.Dropped dropped ->
                ControlCodec.putText(out.put(DROPPED).put((byte) (dropped.revocation() ? 1 : 0)), dropped.reason());
            case Service.Bind bind -> out.put(BIND).putLong(bind.key());
            case Service.Bound bound ->
                out.put(BOUND)
                        .putLong(bound.key())
                        .put((byte) bound.access())
                        .putLong(bound.size())
                        .putLong(bound.address())
                        .putInt(bound.remoteKey());
            case Service.Unbound unbound -> out.put(UNBOUND).putLong(unbound.key());
        }
        out.put(0, (byte) (out.get(0) | rail << 4));
        return Arrays.copyOf(out.array(), out.position());
    }

    public static Service decode(byte[] message) throws Violation {
        ByteBuffer in = ByteBuffer.wrap(message).order(ByteOrder.LITTLE_ENDIAN);
        try {
            int type = in.get() & 0x8f;
            return switch (type) {
                case OPEN -> new Service.Open(control(MemorySegment.ofBuffer(in), Control.Offer.class));
                case OPENED -> new Service.Opened(control(MemorySegment.ofBuffer(in), Control.Answer.class));
                case DROP -> new Service.Drop();
                case DROPPED -> new Service.Dropped((in.get() & 1) != 0, ControlCodec.text(in));
                case BIND -> new Service.Bind(in.getLong());
                case BOUND -> new Service.Bound(in.getLong(), in.get() & 0xff, in.getLong(), in.getLong(), in.getInt());
                case UNBOUND -> new Service.Unbound(in.getLong());
                default -> throw new Violation("a service message has the unknown type " + type);
            };
        } catch (BufferUnderflowException _) {
            throw new Violation("a service message is cut short at " + message.length + " bytes");
        }
    }

    private static <T extends Control> T control(MemorySegment frame, Class<T> type) throws Violation {
        int length = (int) frame.byteSize();
        if (length >= Frames.HEADER && Frames.length(Frames.word(frame, 0, 0), ControlCodec.MAX_LENGTH) == length) {
            Control control = ControlCodec.decode(frame, 0, length);
            if (type.isInstance(control)) {
                return type.cast(control);
            }
        }
        throw new Violation("a service message does not hold exactly one " + type.getSimpleName());
    }
}
