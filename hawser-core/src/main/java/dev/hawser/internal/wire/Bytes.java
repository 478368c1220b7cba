package dev.hawser.internal.wire;

import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.util.Objects;

/** Little-endian access to memory at any alignment. */
public final class Bytes {
    public static final ValueLayout.OfInt INT = ValueLayout.JAVA_INT_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN);
    public static final ValueLayout.OfLong LONG = ValueLayout.JAVA_LONG_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN);

    private Bytes() {}

    /** Like {@link Objects#checkFromIndexSize}, but one comparison if {@code at} and {@code length} are constants. */
    public static int checkRange(int at, int length, int size) {
        return (at | length) >= 0 && (long) at + length <= size ? at : Objects.checkFromIndexSize(at, length, size);
    }
}
