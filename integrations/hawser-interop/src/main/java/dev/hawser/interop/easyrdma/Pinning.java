package dev.hawser.interop.easyrdma;

import dev.hawser.HawserException;
import dev.hawser.Region;
import dev.hawser.interop.easyrdma.EasyRdmaException.Reason;
import dev.hawser.spi.verbs.Text;
import dev.hawser.spi.verbs.Waits;
import dev.hawser.spi.verbs.WireBuffer;
import dev.hawser.spi.verbs.WireRegion;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Configures a session, once: pins its memory, and keeps the memory from being freed until the device no longer
 * accesses it. Runs on the loop, unless a method says otherwise.
 */
final class Pinning {
    static final int MAX_COUNT = 1024;
    static final int MAX_SIZE = 1 << 30;

    private static final int ALIGNMENT = 64;

    private record Request(WireRegion memory, List<Slot> slots, boolean own, CompletableFuture<Void> done) {}

    private final SessionLink link;
    private final AtomicBoolean claimed = new AtomicBoolean();
    private volatile @Nullable Request request;
    private boolean pinned;

    Pinning(SessionLink link) {
        this.link = link;
    }

    /** Configures the session with buffers of its own. Any thread may call this, {@link #use} and {@link #check}. */
    CompletableFuture<Void> allocate(int size, int count) {
        checkCount(count);
        if (size < 1 || size > MAX_SIZE) {
            throw new IllegalArgumentException("a buffer's size must be from 1 B to 1 GiB, not " + size);
        }
        long stride = Math.ceilDiv(size, ALIGNMENT) * (long) ALIGNMENT;
        return claim(() -> {
            WireRegion memory = WireRegion.allocate(link, stride * count);
            List<Slot> slots = IntStream.range(0, count)
                    .mapToObj(i -> new Slot().cover(memory.buffer(i * stride, size)))
                    .toList();
            return new Request(memory, slots, true, new CompletableFuture<>());
        });
    }

    CompletableFuture<Void> use(Region region, int count) {
        checkCount(count);
        WireRegion memory = WireRegion.of(link, region);
        if (link.direction == Direction.RECEIVE && memory.segment().isReadOnly()) {
            throw new IllegalArgumentException("a receiver needs memory that can be written");
        }
        return claim(() -> new Request(
                memory,
                IntStream.range(0, count).mapToObj(_ -> new Slot()).toList(),
                false,
                new CompletableFuture<>()));
    }

    /**
     * Checks that a slice can be queued, and returns it as a buffer. Whether it belongs to the configured region is
     * checked only if the session has such a region already.
     */
    WireBuffer check(Region region) {
        WireRegion slice = WireRegion.of(link, region);
        long size = region.size();
        Request configured = request;
        if (configured != null && !configured.own && !configured.memory.isOfSameRegion(slice)) {
            throw new IllegalArgumentException(
                    "this is not a slice of the region that the session was configured with");
        }
        if (size > MAX_SIZE || (size == 0 && link.direction == Direction.RECEIVE)) {
            throw new IllegalArgumentException(
                    "a slice can have at most 1 GiB, and one to receive in at least 1 B; not " + size);
        }
        return slice.buffer(0, size);
    }

    /** Stops using the memory. Call it once the device no longer accesses the memory. */
    void end(EasyRdmaException reason) {
        if (request != null) {
            giveUp(request, reason);
        }
    }

    private interface RequestFactory {
        Request make() throws HawserException;
    }

    private static void checkCount(int count) {
        if (count < 1 || count > MAX_COUNT) {
            throw new IllegalArgumentException(
                    "the number of buffers must be from 1 to " + MAX_COUNT + ", not " + count);
        }
    }

    private CompletableFuture<Void> claim(RequestFactory factory) {
        if (!claimed.compareAndSet(false, true)) {
            return CompletableFuture.failedFuture(
                    new EasyRdmaException(Reason.ALREADY_CONFIGURED, "the session is configured already"));
        }
        try {
            Request made = factory.make();
            made.memory.enter();
            // The region keeps the node open, so the loop is running.
            link.host().execute(() -> {
                request = made;
                link.guarded(this::proceed);
            });
            return made.done;
        } catch (HawserException e) {
            claimed.set(false);
            return CompletableFuture.failedFuture(Objects.requireNonNullElse(link.buffers.refusal(), Errors.of(e)));
        }
    }

    private void proceed() {
        Request wanted = request;
        if (wanted == null || pinned) {
            return;
        }
        if (!link.isConnected()) {
            giveUp(wanted, link.reason());
            return;
        }
        WireRegion.Pinning progress = wanted.memory.pin(link.queuePair(), this::proceed);
        if (progress == WireRegion.Pinning.REFUSED) {
            giveUp(
                    wanted,
                    new EasyRdmaException(
                            Reason.LIMIT,
                            Text.size(wanted.memory.segment().byteSize())
                                    + " could not be pinned; buffers may take five eighths of the option pinned-limit, and of ulimit -l"));
        } else if (progress == WireRegion.Pinning.DONE) {
            pinned = true;
            link.buffers.configure(wanted.slots, wanted.own);
            Waits.settle(wanted.done, null);
        }
    }

    private void giveUp(Request given, EasyRdmaException reason) {
        given.memory.leave();
        if (!pinned) {
            if (given.own) {
                given.memory.close();
            }
            claimed.set(false);
        }
        request = null;
        given.done.completeExceptionally(reason);
    }
}
