package dev.hawser.interop.easyrdma;

import dev.hawser.spi.verbs.WireBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One buffer of a session, or one place for a slice of the caller's memory. Whoever holds it may use its fields. */
final class Slot {
    private static final Completion NO_COMPLETION = (_, _) -> {};

    private @Nullable WireBuffer chunk;

    /** The bytes to send, or the room to receive in. After completion, the bytes that were sent or received. */
    int length;

    Completion completion = NO_COMPLETION;

    Slot cover(WireBuffer memory) {
        chunk = memory;
        length = chunk.capacity();
        return this;
    }

    WireBuffer chunk() {
        return Objects.requireNonNull(chunk);
    }

    Completion takeCompletion() {
        Completion taken = completion;
        completion = NO_COMPLETION;
        return taken;
    }
}
