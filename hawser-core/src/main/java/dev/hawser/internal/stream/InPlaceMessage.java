package dev.hawser.internal.stream;

import dev.hawser.HawserException;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.RegionView;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.wire.Records;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A message that is sent from the application's regions. They are the application's again once the peer has confirmed it,
 * or the connection has ended, and no work request refers to them.
 */
final class InPlaceMessage {
    /** What each part is taken to cost on the heap. */
    static final int CHARGE = 512;

    final CompletableFuture<Void> done = new CompletableFuture<>();
    final List<RegionView> parts;
    final int size;
    private final Loop loop;
    private @Nullable HawserException failure;
    private int inUse;

    /** The parts are not empty, and the caller has entered them. It leaves them itself unless the log takes the message. */
    InPlaceMessage(Loop loop, List<RegionView> parts, int size) {
        this.loop = loop;
        this.parts = parts;
        this.size = size;
    }

    /** Returns a segment for each part. */
    List<LogSegment> segments() {
        List<LogSegment> segments = new ArrayList<>(parts.size());
        for (RegionView part : parts) {
            LogSegment segment = new LogSegment(Chunk.in(part, this::onPartFree));
            segment.inPlace = this;
            segment.charge = CHARGE;
            segments.add(segment);
        }
        segments.getFirst().header = Records.unpaddedHeader(size);
        segments.getLast().urgent = true;
        inUse = segments.size();
        return segments;
    }

    /** On the loop: the connection has ended before the peer confirmed all of it. */
    void fail(HawserException reason) {
        failure = reason;
    }

    /** This comes in the middle of a frame or a completion, where the application's code may not run. */
    private void onPartFree() {
        if (--inUse == 0) {
            loop.execute(() -> {
                RegionView.leaveAll(parts);
                Failures.settle(done, failure);
            });
        }
    }
}
