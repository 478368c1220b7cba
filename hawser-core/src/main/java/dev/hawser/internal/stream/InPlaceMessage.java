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
 * A message that is sent from the application's regions, without a copy. The application may reuse them once no work
 * request refers to them, and either the peer has confirmed the message or the connection has ended.
 */
final class InPlaceMessage {
    /** The estimated heap cost of each part, which is charged to the node's budget. */
    private static final int CHARGE = 512;

    final CompletableFuture<Void> done = new CompletableFuture<>();
    final List<RegionView> parts;
    final int size;
    final int tag;
    private final Loop loop;
    private @Nullable HawserException failure;
    private int inUse;

    /**
     * No part may be empty. The caller must {@linkplain RegionView#enterAll enter} the parts before it writes the
     * message to the log, and leave them again if the log does not take it.
     */
    InPlaceMessage(Loop loop, List<RegionView> parts, int size, int tag) {
        this.tag = tag;
        this.loop = loop;
        this.parts = parts;
        this.size = size;
    }

    int segmentCount() {
        return parts.size() + (Records.trailer(tag) == 0 ? 0 : 1);
    }

    /** Returns a segment for each part, and one for the buffer of a request's trailer. */
    List<LogSegment> segments(@Nullable Chunk trailer) {
        List<LogSegment> segments = new ArrayList<>(parts.size());
        for (RegionView part : parts) {
            LogSegment segment = new LogSegment(Chunk.in(part, this::onPartFree));
            segment.inPlace = this;
            segment.charge = CHARGE;
            segments.add(segment);
        }
        inUse = segments.size();
        if (trailer != null) {
            segments.add(LogSegment.forTrailer(trailer));
            segments.getLast().charge = trailer.capacity();
        }
        segments.getFirst().header = Records.unpaddedHeader(size + Records.trailer(tag), tag);
        segments.getLast().urgent = true;
        return segments;
    }

    /** On the loop: the connection has ended before the peer confirmed all of it. */
    void fail(HawserException reason) {
        failure = reason;
    }

    /**
     * Called while a frame or a completion is being handled. The application's code must not run there, so a separate
     * task completes the future.
     */
    private void onPartFree() {
        if (--inUse == 0) {
            loop.execute(() -> {
                RegionView.leaveAll(parts);
                Failures.settle(done, failure);
            });
        }
    }
}
