package dev.hawser.tests.support;

import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Records;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/** Builds the data path's frames and records as a socket carries them, with any values, right or wrong. */
public final class HandFrames {
    private HandFrames() {}

    public static byte[] frame(int type, int flags, int log, byte[]... body) {
        byte[] rest = join(body);
        return join(words(Frames.lead(type, flags, log, Frames.HEADER + rest.length)), rest);
    }

    public static byte[] data(int log, long position, byte[]... bytes) {
        return frame(Frames.DATA, 0, log, words(position), join(bytes));
    }

    /** Returns a SPAN that claims {@code length} bytes, and then the bytes. */
    public static byte[] span(int log, long position, long length, byte[]... bytes) {
        return join(frame(Frames.SPAN, 0, log, words(position, 0, length)), join(bytes));
    }

    public static byte[] grant(int log, long received, long granted, int recall) {
        return frame(Frames.GRANT, 0, log, words(received, granted, recall));
    }

    /** Returns an ASK that answers no recall. */
    public static byte[] ask(int log, int flags, int number, long sent, long wanted) {
        return frame(Frames.ASK, flags, log, words(sent, wanted, 0, (long) number << 32));
    }

    /** Returns the ASK that answers a recall, from a sender that wants no more. */
    public static byte[] keep(int log, int number, int recall, long sent, long kept) {
        return frame(Frames.ASK, 0, log, words(sent, sent, kept, (long) number << 32 | recall));
    }

    /** Returns the header of a padded record. Unless it is a plain message, it belongs to call 1. */
    public static byte[] header(int kind, int size) {
        return words(Records.header(size, Records.tag(kind, kind == Records.MESSAGE ? 0 : 1)));
    }

    /** Returns a whole padded record, with a payload of zeros. */
    public static byte[] record(int kind, int size) {
        return Arrays.copyOf(header(kind, size), Records.length(size));
    }

    public static byte[] unpadded(byte[] payload) {
        return join(words(Records.unpaddedHeader(payload.length, Records.PLAIN)), payload);
    }

    public static byte[] words(long... values) {
        ByteBuffer bytes = ByteBuffer.allocate(Long.BYTES * values.length).order(ByteOrder.LITTLE_ENDIAN);
        bytes.asLongBuffer().put(values);
        return bytes.array();
    }

    /** Returns one of a frame's words, which count from 0. */
    public static long word(byte[] frame, int index) {
        return ByteBuffer.wrap(frame).order(ByteOrder.LITTLE_ENDIAN).getLong(index * Long.BYTES);
    }

    public static byte[] join(byte[]... parts) {
        ByteBuffer all = ByteBuffer.allocate(
                Arrays.stream(parts).mapToInt(part -> part.length).sum());
        Arrays.stream(parts).forEach(all::put);
        return all.array();
    }
}
