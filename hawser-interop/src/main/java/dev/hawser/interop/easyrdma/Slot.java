package dev.hawser.interop.easyrdma;

import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.RegionView;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One buffer of a session, or one place for a slice of the caller's memory. Whoever holds it may use its fields. */
final class Slot {
    private static final Completion NOBODY = (_, _) -> {};

    private @Nullable Chunk chunk;

    /** What is to be sent, or may be received; and then what was. */
    int length;

    Completion completion = NOBODY;

    /** The session keeps the whole region in use, so the chunk's end needs no action. */
    Slot cover(RegionView memory) {
        chunk = Chunk.in(memory, () -> {});
        length = chunk.capacity();
        return this;
    }

    Chunk chunk() {
        return Objects.requireNonNull(chunk);
    }

    Completion takeCompletion() {
        Completion taken = completion;
        completion = NOBODY;
        return taken;
    }
}
