package dev.hawser.internal.wire;

import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;

/** Little-endian access to memory at any alignment. */
public final class Bytes {
    public static final ValueLayout.OfInt INT = ValueLayout.JAVA_INT_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN);
    public static final ValueLayout.OfLong LONG = ValueLayout.JAVA_LONG_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN);

    private Bytes() {}
}
