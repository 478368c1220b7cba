package dev.hawser.internal.wire;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;

/** Turns {@link Service} messages into bytes and back. */
public final class ServiceCodec {
    private static final List<Service.Verdict> VERDICTS = List.of(Service.Verdict.values());

    /** A message's fields, without its data. */
    private static final int MAX_FIELDS = 1100;

    private static final int FIXED_FIELDS = 32;

    private static final byte OPEN = 1;
    private static final byte OPENED = 2;
    private static final byte DROP = 3;
    private static final byte DROPPED = 4;
    private static final byte BIND = 5;
    private static final byte BOUND = 6;
    private static final byte UNBOUND = 7;
    private static final byte READ = 8;
    private static final byte WRITE = 9;
    private static final byte RENEW = 10;
    private static final byte REPLY = 11;

    private ServiceCodec() {}

    /** Returns the message in two parts: its fields, and its data, which is not copied. */
    public static MemorySegment[] encode(Service message) {
        ByteBuffer out = ByteBuffer.allocate(hasFixedFields(message) ? FIXED_FIELDS : MAX_FIELDS)
                .order(ByteOrder.LITTLE_ENDIAN);
        MemorySegment data = MemorySegment.NULL;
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
            case Service.Read read ->
                out.put(READ).putLong(read.key()).putLong(read.offset()).putInt(read.length());
            case Service.Write write -> {
                out.put(WRITE).putLong(write.key()).putLong(write.offset());
                data = write.data();
            }
            case Service.Renew renew -> out.put(RENEW).putLong(renew.lease());
            case Service.Reply reply -> {
                out.put(REPLY).put((byte) VERDICTS.indexOf(reply.verdict())).putLong(reply.value());
                data = reply.data();
            }
        }
        return new MemorySegment[] {MemorySegment.ofBuffer(out.flip()), data};
    }

    /** The result's data is a view of {@code message}. */
    public static Service decode(MemorySegment message) throws Violation {
        long size = message.byteSize();
        boolean hasText = size > 0 && message.get(ValueLayout.JAVA_BYTE, 0) == DROPPED;
        byte[] fields = message.asSlice(0, Math.min(size, hasText ? MAX_FIELDS : FIXED_FIELDS))
                .toArray(ValueLayout.JAVA_BYTE);
        ByteBuffer in = ByteBuffer.wrap(fields).order(ByteOrder.LITTLE_ENDIAN);
        try {
            byte type = in.get();
            return switch (type) {
                case OPEN -> new Service.Open(control(message.asSlice(1), Control.Offer.class));
                case OPENED -> new Service.Opened(control(message.asSlice(1), Control.Answer.class));
                case DROP -> new Service.Drop();
                case DROPPED -> new Service.Dropped((in.get() & 1) != 0, ControlCodec.text(in));
                case BIND -> new Service.Bind(in.getLong());
                case BOUND -> new Service.Bound(in.getLong(), in.get() & 0xff, in.getLong(), in.getLong(), in.getInt());
                case UNBOUND -> new Service.Unbound(in.getLong());
                case READ ->
                    new Service.Read(
                            in.getLong(),
                            in.getLong(),
                            ControlCodec.within("length of a read", in.getInt(), 1, Service.MAX_DATA));
                case WRITE -> new Service.Write(in.getLong(), in.getLong(), message.asSlice(in.position()));
                case RENEW -> new Service.Renew(in.getLong());
                case REPLY ->
                    new Service.Reply(
                            VERDICTS.get(ControlCodec.within("verdict", in.get(), 0, VERDICTS.size() - 1)),
                            in.getLong(),
                            message.asSlice(in.position()));
                default -> throw new Violation("a service message has the unknown type " + type);
            };
        } catch (BufferUnderflowException _) {
            throw new Violation("a service message is cut short at " + size + " bytes");
        }
    }

    private static boolean hasFixedFields(Service message) {
        return !(message instanceof Service.Open
                || message instanceof Service.Opened
                || message instanceof Service.Dropped);
    }

    private static <T extends Control> T control(MemorySegment frame, Class<T> type) throws Violation {
        int length = (int) frame.byteSize();
        if (length >= Frames.HEADER && Frames.length(frame, 0, ControlCodec.MAX_LENGTH) == length) {
            Control control = ControlCodec.decode(frame, 0, length);
            if (type.isInstance(control)) {
                return type.cast(control);
            }
        }
        throw new Violation("a service message does not hold exactly one " + type.getSimpleName());
    }
}
