package dev.hawser.internal.path;

import dev.hawser.internal.wire.ControlCodec;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Violation;
import java.io.ByteArrayOutputStream;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** Joins a control frame that came over a queue pair in pieces, because it might not have fitted the next receive. */
final class Fragments {
    private final ByteArrayOutputStream joined = new ByteArrayOutputStream(0);

    void add(MemorySegment frame, long lead, int length, Path.Events to) throws Violation {
        if (joined.size() + length - Frames.HEADER > ControlCodec.MAX_LENGTH) {
            throw new Violation("its fragments make a frame of more than " + ControlCodec.MAX_LENGTH + " bytes");
        }
        joined.writeBytes(frame.asSlice(Frames.HEADER, length - Frames.HEADER).toArray(ValueLayout.JAVA_BYTE));
        if ((Frames.flags(lead) & Frames.LAST) != 0) {
            MemorySegment whole = MemorySegment.ofArray(joined.toByteArray());
            joined.reset();
            if (whole.byteSize() < Frames.HEADER) {
                throw new Violation("its fragments hold no frame");
            }
            to.onFrame(whole, 0, Frames.withUpperHalf(Frames.word(whole, 0, 0), (int) whole.byteSize()));
        }
    }
}
