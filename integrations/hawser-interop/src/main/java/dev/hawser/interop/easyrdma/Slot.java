package dev.hawser.interop.easyrdma;

import dev.hawser.spi.verbs.WireBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One buffer of a session, or one place for a slice of the caller's memory. Whoever holds it may use its fields. */
final class Slot {
    private static final Completion NOBODY = (_, _) -> {};

    private @Nullable WireBuffer chunk;

    /** What is to be sent, or may be received; and then what was. */
    int length;

    Completion completion = NOBODY;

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
        completion = NOBODY;
        return taken;
    }
}
