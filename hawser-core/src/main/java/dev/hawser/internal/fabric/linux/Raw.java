package dev.hawser.internal.fabric.linux;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;

/** Unchecked access to the whole address space. */
final class Raw {
    @SuppressWarnings("restricted")
    static final MemorySegment ALL = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

    // For reading and writing a scalar through a pointer to it.
    static final Field.U16 SHORT = new Field.U16("*", 0);
    static final Field.I32 INT = new Field.I32("*", 0);
    static final Field.I64 LONG = new Field.I64("*", 0);

    private Raw() {}

    static byte[] bytes(long address, int length) {
        byte[] bytes = new byte[length];
        MemorySegment.copy(ALL, JAVA_BYTE, address, bytes, 0, length);
        return bytes;
    }

    static String string(long address) {
        // Byte by byte, because MemorySegment.getString reads whole words past the terminator.
        int length = 0;
        while (ALL.get(JAVA_BYTE, address + length) != 0) {
            length++;
        }
        return new String(bytes(address, length), StandardCharsets.UTF_8);
    }

    /** Converts 16 bits to or from network order. Both architectures are little-endian. */
    static int swap16(int value) {
        return Short.toUnsignedInt(Short.reverseBytes((short) value));
    }
}
