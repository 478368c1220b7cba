package dev.hawser.internal.stream;

import dev.hawser.HawserException;
import dev.hawser.SendBuffer;
import dev.hawser.internal.fabric.Copies;
import dev.hawser.internal.wire.Bytes;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Objects;

/**
 * A send buffer for the checked mode. It is never reused, and has its own memory, which is freed when the buffer is
 * sent or closed, so that any later use throws.
 */
final class CheckedBuffer implements SendBuffer {
    private final AcquiredBuffer buffer;
    private final Arena arena = Arena.ofConfined();
    private final MemorySegment memory;

    CheckedBuffer(AcquiredBuffer buffer) {
        this.buffer = buffer;
        try {
            this.memory = arena.allocate(buffer.size(), Long.BYTES);
        } catch (Throwable e) {
            buffer.close();
            throw e;
        }
    }

    @Override
    public int size() {
        return (int) segment().byteSize();
    }

    @Override
    public MemorySegment segment() {
        if (!isHeld()) {
            throw new IllegalStateException("this send buffer has been sent or closed, or another thread acquired it");
        }
        return memory;
    }

    @Override
    public void putByte(int offset, byte value) {
        segment().set(ValueLayout.JAVA_BYTE, offset, value);
    }

    @Override
    public void putInt(int offset, int value) {
        segment().set(Bytes.INT, offset, value);
    }

    @Override
    public void putLong(int offset, long value) {
        segment().set(Bytes.LONG, offset, value);
    }

    @Override
    public void put(int offset, MemorySegment source, long sourceOffset, int length) {
        Copies.copy(source, sourceOffset, segment(), offset, length);
    }

    @Override
    public void send(int length) throws HawserException {
        Objects.checkFromIndexSize(0, length, size());
        try (arena;
                buffer) {
            buffer.put(0, memory, 0, length);
            buffer.send(length);
        }
    }

    @Override
    public void close() {
        if (isHeld()) {
            arena.close();
            buffer.close();
        }
    }

    private boolean isHeld() {
        return memory.isAccessibleBy(Thread.currentThread()) && memory.scope().isAlive();
    }
}
