package dev.hawser.spi.verbs;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Region;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.RegionRegistration;
import dev.hawser.internal.memory.RegionState;
import dev.hawser.internal.memory.RegionView;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * A {@link Region}, or a slice of one, whose bytes a wire sends or receives in place. Any thread may use it, but
 * {@link #pin} must run on the entry's loop.
 */
public final class WireRegion {
    /** How far {@link #pin} has got. */
    public enum Pinning {
        PENDING,
        DONE,
        REFUSED
    }

    private final Entry user;
    private final RegionView view;
    private @Nullable RegionRegistration registration;
    private @Nullable Signal progress;

    private WireRegion(Entry user, RegionView view) {
        this.user = user;
        this.view = view;
    }

    /** Allocates a region, which {@code owner} frees at the latest when it closes. */
    public static WireRegion allocate(Entry owner, long bytes) throws HawserException {
        return of(owner, RegionState.allocate(owner.owner, bytes, owner.host().nanos(Option.CLOSE_TIMEOUT)));
    }

    /** Throws {@link IllegalArgumentException} if the region belongs to another node. */
    public static WireRegion of(Entry user, Region region) {
        return new WireRegion(user, RegionView.of(region, user.owner));
    }

    public MemorySegment segment() {
        return view.segment();
    }

    public boolean isOfSameRegion(WireRegion other) {
        return view.regionState().equals(other.view.regionState());
    }

    /**
     * Returns a range as a buffer. Use it only once the region is pinned, and only between {@link #enter} and
     * {@link #leave}, which hold the whole region.
     */
    public WireBuffer buffer(long offset, long size) {
        return new WireBuffer(Chunk.in(view.slice(offset, size), () -> {}));
    }

    /** Keeps the region from being freed until {@link #leave}. */
    public void enter() throws HawserException {
        view.regionState().enter();
    }

    public void leave() {
        view.regionState().leave();
    }

    public void close() {
        view.regionState().close();
    }

    /**
     * Registers the whole region in the queue pair's protection domain. After {@code PENDING}, {@code retry} runs when
     * the caller should call this again. The first call's queue pair and {@code retry} apply to later calls too.
     */
    public Pinning pin(WireQueuePair queuePair, Runnable retry) {
        if (registration == null) {
            registration = view.regionState()
                    .registrationIn(queuePair.queuePair.domain(), !segment().isReadOnly());
        }
        if (registration == null || !registration.isOpen()) {
            return Pinning.REFUSED;
        }
        progress = progress != null ? progress : user.owner.signal(retry);
        return registration.isReady(progress) ? Pinning.DONE : Pinning.PENDING;
    }
}
