package dev.hawser.interop.easyrdma;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Region;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.memory.RegionState;
import dev.hawser.internal.memory.RegionView;
import dev.hawser.internal.memory.RegionRegistration;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Units;
import dev.hawser.interop.easyrdma.EasyRdmaException.Reason;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Configures a session, once: pins its memory, and keeps that in use until the device has let go. On the loop. */
final class Pinning {
    static final int MAX_COUNT = 1024;
    static final int MAX_SIZE = 1 << 30;

    private static final int ALIGNMENT = 64;

    private record Request(RegionView memory, List<Slot> slots, boolean own, CompletableFuture<Void> done) {}

    private final SessionLink link;
    private final Signal progress;
    private final AtomicBoolean claimed = new AtomicBoolean();
    private volatile @Nullable Request request;
    private @Nullable RegionRegistration registration;
    private boolean pinned;

    Pinning(SessionLink link) {
        this.link = link;
        this.progress = link.signal(this::proceed);
    }

    /** This and the next two are for any thread. */
    CompletableFuture<Void> allocate(int size, int count) {
        checkCount(count);
        if (size < 1 || size > MAX_SIZE) {
            throw new IllegalArgumentException("a buffer's size must be from 1 B to 1 GiB, not " + size);
        }
        long stride = Math.ceilDiv(size, ALIGNMENT) * (long) ALIGNMENT;
        return claim(() -> {
            RegionView memory = (RegionView) RegionState.allocate(
                    link, stride * count, link.options.get(Option.CLOSE_TIMEOUT).toNanos());
            List<Slot> slots = IntStream.range(0, count)
                    .mapToObj(i -> new Slot().cover(memory.slice(i * stride, size)))
                    .toList();
            return new Request(memory, slots, true, new CompletableFuture<>());
        });
    }

    CompletableFuture<Void> use(Region region, int count) {
        checkCount(count);
        RegionView memory = RegionView.of(region, link);
        if (link.direction == Direction.RECEIVE && memory.segment().isReadOnly()) {
            throw new IllegalArgumentException("a receiver needs memory that can be written");
        }
        return claim(() -> new Request(
                memory,
                IntStream.range(0, count).mapToObj(_ -> new Slot()).toList(),
                false,
                new CompletableFuture<>()));
    }

    /** Checks that a slice can be queued, unless there is no memory yet for it to be part of. */
    RegionView check(Region region) {
        RegionView slice = RegionView.of(region, link);
        Request configured = request;
        if (configured != null && !configured.own && !configured.memory.regionState().equals(slice.regionState())) {
            throw new IllegalArgumentException(
                    "this is not a slice of the region that the session was configured with");
        }
        if (slice.size() > MAX_SIZE || (slice.size() == 0 && link.direction == Direction.RECEIVE)) {
            throw new IllegalArgumentException(
                    "a slice can have at most 1 GiB, and one to receive in at least 1 B; not " + slice.size());
        }
        return slice;
    }

    /** The device has let go. */
    void end(EasyRdmaException reason) {
        if (request != null) {
            giveUp(request, reason);
        }
    }

    private interface Maker {
        Request make() throws HawserException;
    }

    private static void checkCount(int count) {
        if (count < 1 || count > MAX_COUNT) {
            throw new IllegalArgumentException(
                    "the number of buffers must be from 1 to " + MAX_COUNT + ", not " + count);
        }
    }

    private CompletableFuture<Void> claim(Maker maker) {
        if (!claimed.compareAndSet(false, true)) {
            return CompletableFuture.failedFuture(
                    new EasyRdmaException(Reason.ALREADY_CONFIGURED, "the session is configured already"));
        }
        try {
            Request made = maker.make();
            made.memory.regionState().enter();
            // The region keeps the node open, so the loop is running.
            link.loop().execute(() -> {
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
        registration = registration != null
                ? registration
                : wanted.memory
                        .regionState()
                        .registrationIn(
                                link.queuePair().domain(),
                                !wanted.memory.segment().isReadOnly());
        if (registration == null || !registration.isOpen()) {
            giveUp(
                    wanted,
                    new EasyRdmaException(
                            Reason.LIMIT,
                            Units.size(wanted.memory.size())
                                    + " could not be pinned; buffers may take five eighths of the option pinned-limit, and of ulimit -l"));
        } else if (registration.isReady(progress)) {
            pinned = true;
            link.buffers.configure(wanted.slots, wanted.own);
            Failures.settle(wanted.done, null);
        }
    }

    private void giveUp(Request given, EasyRdmaException reason) {
        given.memory.regionState().leave();
        if (!pinned) {
            if (given.own) {
                given.memory.regionState().close();
            }
            claimed.set(false);
        }
        request = null;
        registration = null;
        given.done.completeExceptionally(reason);
    }
}
