package dev.hawser.internal.path;

import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;

/** Takes the DATA frames that a {@link PolledPath} does not pass to {@link Path.Events#onFrame}, and supplies the bytes that a CHUNK asks for. */
public interface DataSink {
    /** Takes a whole frame of stream 0 from a receive buffer. The upper half of {@code lead} is not its length. */
    void onData(Chunk frame, long lead, int length) throws Violation;

    /** Takes bytes of a log that came through shared memory. {@code base} is the address of {@code memory} for {@code Unchecked}, or 0. */
    void onSharedData(long lead, long position, MemorySegment memory, long base, int at, int length) throws Violation;

    /** Has a log give a range that the peer has asked for to {@link RdmaPath#sendPlaced}. Returns false if it cannot. */
    boolean fill(RdmaPath path, int log, long position, int length);

    /** Takes the acknowledgement that came with such bytes. */
    void onAck(long lead, long position) throws Violation;
}
