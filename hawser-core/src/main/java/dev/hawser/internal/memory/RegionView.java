package dev.hawser.internal.memory;

import dev.hawser.HawserException;
import dev.hawser.Region;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.owner.Closing;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Units;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;

/** A region or a slice of one, as the application holds it. Immutable. */
public final class RegionView implements Region {
    private final RegionState regionState;
    private final MemorySegment memory;
    private final long offset;

    RegionView(RegionState regionState, MemorySegment memory, long offset) {
        this.regionState = regionState;
        this.memory = memory;
        this.offset = offset;
    }

    /** Returns {@code region} as a view, after checking that it belongs to the same node as {@code user}. */
    public static RegionView of(Region region, Owner user) {
        if (Objects.requireNonNull(region, "region") instanceof RegionView view
                && view.regionState.sharesTreeWith(user)) {
            return view;
        }
        throw new IllegalArgumentException("this region belongs to another node");
    }

    /** Counts a use of every region, or of none. */
    public static void enterAll(List<RegionView> views) throws HawserException {
        for (int entered = 0; entered < views.size(); entered++) {
            try {
                views.get(entered).regionState.enter();
            } catch (HawserException e) {
                leaveAll(views.subList(0, entered));
                throw e;
            }
        }
    }

    public static void leaveAll(List<RegionView> views) {
        for (int i = 0; i < views.size(); i++) {
            views.get(i).regionState.leave();
        }
    }

    public RegionState regionState() {
        return regionState;
    }

    /** Returns where this view begins in the whole region. */
    public long offset() {
        return offset;
    }

    @Override
    public MemorySegment segment() {
        return memory;
    }

    @Override
    public long size() {
        return memory.byteSize();
    }

    @Override
    public RegionView slice(long from, long size) {
        return new RegionView(regionState, memory.asSlice(from, size), offset + from);
    }

    @Override
    public void close() throws HawserException {
        CompletableFuture<Void> closed = closeAsync();
        if (Loop.current() == null && !Failures.awaitUninterruptibly(closed, regionState.closeTimeoutNs())) {
            throw new HawserException.Timeout(
                    "the region is still in use after the close-timeout of " + Units.time(regionState.closeTimeoutNs())
                            + "; it is released when its transfers and sends have ended",
                    null);
        }
    }

    @Override
    public CompletableFuture<Void> closeAsync() {
        regionState.shut();
        return Closing.start(regionState);
    }

    @Override
    public String toString() {
        return "Region[" + Units.size(size()) + " at " + offset + "]";
    }
}
