package dev.hawser.internal.stream;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.RegionView;
import dev.hawser.internal.report.Failures;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A message that is sent from the application's regions. They are the application's again once the peer has confirmed
 * it, or the connection has ended, and no frame or work request refers to them.
 */
final class InPlace {
    final int size;
    final CompletableFuture<Void> done = new CompletableFuture<>();

    private final Loop loop;
    private final List<RegionView> parts;
    private @Nullable Throwable failure;
    private int awaited;

    /** The caller has entered the parts, and leaves them itself unless this gets to {@link #log}. */
    InPlace(Loop loop, List<RegionView> parts, int size) {
        this.loop = loop;
        this.parts = parts;
        this.size = size;
    }

    /** On the loop: adds its frames, unless {@code frames} is null because the stream has ended. */
    void log(@Nullable FrameBuilder frames) throws FabricException {
        List<Chunk> bodies =
                parts.stream().map(part -> Chunk.in(part, this::countDown)).toList();
        awaited = bodies.size() + 1;
        try {
            if (frames != null) {
                frames.gather(bodies, size);
            }
        } finally {
            bodies.forEach(Chunk::release);
        }
    }

    /** On the loop, after {@link #log} and once the message counts as accepted or as lost. */
    void await(Flushes flushes) {
        CompletableFuture<Void> confirmed = new CompletableFuture<>();
        var _ = confirmed.whenComplete((_, error) -> {
            failure = error;
            countDown();
        });
        flushes.add(confirmed);
    }

    /** The last reference goes in the middle of an acknowledgement or a completion, where no handler may run. */
    private void countDown() {
        if (--awaited == 0) {
            loop.execute(() -> {
                RegionView.leaveAll(parts);
                Failures.settle(done, failure);
            });
        }
    }
}
