package dev.hawser.internal.stream;

import dev.hawser.HawserException;
import dev.hawser.Region;
import dev.hawser.internal.memory.RegionView;
import dev.hawser.internal.wire.Records;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Writes several parts to a log as one message, request or reply. Any thread may use it. */
public final class Parts {
    private Parts() {}

    public static long size(MemorySegment[] parts) {
        long size = 0;
        for (MemorySegment part : parts) {
            size += part.byteSize();
        }
        return size;
    }

    /** Adds a copy of the parts, which have {@code size} bytes, and returns false if {@code mode} finds no room. */
    static boolean copy(SendLog log, MemorySegment[] parts, int size, int tag, long timing, SendAdmission.Mode mode)
            throws HawserException {
        if (parts.length == 1) {
            return log.write(parts[0], 0, size, tag, timing, mode);
        }
        try (AcquiredBuffer buffer = log.acquire(size + Records.trailer(tag), mode)) {
            if (buffer != null) {
                int at = 0;
                for (MemorySegment part : parts) {
                    buffer.put(at, part, 0, (int) part.byteSize());
                    at += (int) part.byteSize();
                }
                buffer.send(size, tag, timing);
            }
            return buffer != null;
        } catch (IllegalStateException e) {
            // The node may have closed meanwhile, and freed the buffer.
            log.checkOpen();
            throw e;
        }
    }

    /** Returns the parts that are not empty, having checked that the peer accepts their size. */
    static List<RegionView> views(StreamState stream, Region[] parts) {
        List<RegionView> views = Arrays.stream(parts)
                .map(part -> RegionView.of(part, stream.context.owner()))
                .filter(view -> view.size() > 0)
                .toList();
        stream.checkSize(size(views));
        return views;
    }

    /**
     * Adds parts that stay where they are. Returns a future for the end of their use, or null if {@code mode} finds no room.
     */
    static @Nullable CompletableFuture<Void> inPlace(
            StreamState stream, SendLog log, List<RegionView> views, int tag, long timing, SendAdmission.Mode mode)
            throws HawserException {
        if (views.isEmpty()) {
            return log.write(MemorySegment.NULL, 0, 0, tag, timing, mode) ? stream.flush() : null;
        }
        InPlaceMessage message = new InPlaceMessage(stream.context.loop(), views, (int) size(views), tag);
        RegionView.enterAll(views);
        boolean accepted = false;
        try {
            accepted = log.writeInPlace(message, timing, mode);
            return accepted ? message.done : null;
        } finally {
            if (!accepted) {
                RegionView.leaveAll(views);
            }
        }
    }

    private static long size(List<RegionView> views) {
        return views.stream().mapToLong(RegionView::size).sum();
    }
}
