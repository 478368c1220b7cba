package dev.hawser.internal.fabric.linux;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import java.lang.foreign.MemorySegment;

/**
 * A member of a C struct, accessed through the struct's address. The JIT compiler treats a record's fields as
 * constants, so an access through a constant {@code Field} becomes a plain load or store.
 */
sealed interface Field {
    /** Returns the member as C's {@code offsetof} takes it. */
    String member();

    int offset();

    record U8(String member, int offset) implements Field {
        int get(long struct) {
            return Byte.toUnsignedInt(Raw.ALL.get(JAVA_BYTE, struct + offset));
        }

        void set(long struct, int value) {
            Raw.ALL.set(JAVA_BYTE, struct + offset, (byte) value);
        }
    }

    record U16(String member, int offset) implements Field {
        int get(long struct) {
            return Short.toUnsignedInt(Raw.ALL.get(JAVA_SHORT_UNALIGNED, struct + offset));
        }

        void set(long struct, int value) {
            Raw.ALL.set(JAVA_SHORT_UNALIGNED, struct + offset, (short) value);
        }
    }

    record I32(String member, int offset) implements Field {
        int get(long struct) {
            return Raw.ALL.get(JAVA_INT_UNALIGNED, struct + offset);
        }

        void set(long struct, int value) {
            Raw.ALL.set(JAVA_INT_UNALIGNED, struct + offset, value);
        }
    }

    /** A 64-bit integer or a pointer. */
    record I64(String member, int offset) implements Field {
        long get(long struct) {
            return Raw.ALL.get(JAVA_LONG_UNALIGNED, struct + offset);
        }

        void set(long struct, long value) {
            Raw.ALL.set(JAVA_LONG_UNALIGNED, struct + offset, value);
        }
    }

    record Bytes(String member, int offset, int length) implements Field {
        byte[] get(long struct) {
            return Raw.bytes(struct + offset, length);
        }

        void set(long struct, byte[] value) {
            MemorySegment.copy(value, 0, Raw.ALL, JAVA_BYTE, struct + offset, length);
        }
    }
}
