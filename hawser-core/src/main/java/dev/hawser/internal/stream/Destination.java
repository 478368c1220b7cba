package dev.hawser.internal.stream;

import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.Region;
import dev.hawser.internal.fabric.Copies;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.RegionView;
import dev.hawser.internal.report.Failures;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * A caller's region that waits for one message, and the future of that message. However it ends, even by {@link #cancel}, the future completes only when the device has let go of the region. Runs on the loop, except for the future's methods.
 */
final class Destination extends CompletableFuture<Message> {
    private final StreamState stream;
    private final Loop loop;
    private final RegionView region;
    private final AtomicBoolean inUse = new AtomicBoolean(true);

    /** The range that the device may be writing, and what stops further requests for it. */
    private @Nullable MemorySegment lent;

    private Runnable takeBack = () -> {};
    private boolean inPlace = true;
    private boolean decided;
    private @Nullable Throwable failure;
    private @Nullable OwnedMessage message;

    /** A message that came another way while the device still had the region. */
    private byte @Nullable [] waiting;

    private Destination(StreamState stream, RegionView region) {
        this.stream = stream;
        this.loop = stream.context.loop();
        this.region = region;
    }

    /** Begins a use of the region, which keeps the loop running until the future is complete. Any thread may call it. */
    static Destination in(Region region, StreamState stream) throws HawserException {
        RegionView view = RegionView.of(region, stream.context.owner());
        if (view.segment().isReadOnly()) {
            throw new IllegalArgumentException("a message cannot be received into a read-only region");
        }
        Destination destination = new Destination(stream, view);
        view.regionState().enter();
        return destination;
    }

    boolean isDecided() {
        return decided;
    }

    boolean fits(int size) {
        return size <= region.size();
    }

    HawserException tooSmall(String operation, int size) {
        return new HawserException.Limit(
                operation + " failed: the message from " + stream.context.peer() + " has " + size
                        + " bytes, and the region only " + region.size(),
                null);
    }

    boolean takesInPlace(int size) {
        return inPlace && !decided && lent == null && fits(size);
    }

    /** The region cannot be pinned. */
    void needsCopy() {
        inPlace = false;
    }

    /** Returns the start of the region as a buffer to post. {@code onGivenUp} must stop the posting, and release the buffer. */
    Chunk lend(int size, Runnable onGivenUp) {
        Chunk chunk = Chunk.in(region.slice(0, size), this::onReleased);
        lent = chunk.memory();
        takeBack = onGivenUp;
        return chunk;
    }

    /** Takes a message that {@linkplain #fits fits}, and returns what the future will give. It is copied, unless it has arrived in the region. */
    @SuppressWarnings("ReferenceEquality")
    OwnedMessage accept(MemorySegment memory, long at, int size, int tag) {
        if (lent == null) {
            Copies.copy(memory, at, region.segment(), 0, size);
        } else if (memory != lent) {
            waiting = OwnedMessage.copyOf(memory, at, size);
        }
        OwnedMessage accepted = new OwnedMessage(stream, region.segment().asSlice(0, size), tag);
        message = accepted;
        decide();
        return accepted;
    }

    /** Ends without a message: with an error, or with null at the clean end of the stream. Only the first outcome counts. */
    void end(@Nullable Throwable error) {
        if (!decided) {
            failure = error;
            decide();
            takeBack.run();
        }
    }

    /** Fails at once, on any thread. Only for a call whose request was not sent, so that no reply can name the region. */
    void failUnused(Throwable error) {
        leaveRegion();
        var _ = super.completeExceptionally(error);
    }

    @Override
    public boolean completeExceptionally(Throwable error) {
        loop.execute(() -> end(error));
        return false;
    }

    @Override
    public boolean cancel(boolean mayInterruptIfRunning) {
        return completeExceptionally(new CancellationException()) || isCancelled();
    }

    /** Waits for the outcome. An interrupt gives up, but loses no message that has arrived. */
    @Nullable
    Message await(String operation) throws HawserException, InterruptedException {
        try {
            return get();
        } catch (InterruptedException e) {
            cancel(false);
            Message arrived = exceptionally(_ -> null).join();
            if (arrived == null) {
                throw e;
            }
            Thread.currentThread().interrupt();
            return arrived;
        } catch (ExecutionException e) {
            if (e.getCause() instanceof HawserException known) {
                throw known instanceof HawserException.Timeout || known instanceof HawserException.Limit
                        ? known
                        : Failures.during(operation, known);
            }
            throw new IllegalStateException(e.getCause());
        }
    }

    private void leaveRegion() {
        if (inUse.getAndSet(false)) {
            region.regionState().leave();
        }
    }

    private void decide() {
        decided = true;
        if (lent == null) {
            loop.execute(this::finish);
        }
    }

    private void onReleased() {
        lent = null;
        if (decided) {
            loop.execute(this::finish);
        }
    }

    private void finish() {
        try {
            if (waiting != null) {
                Copies.copy(MemorySegment.ofArray(waiting), 0, region.segment(), 0, waiting.length);
            }
        } catch (InternalError fault) {
            failure = stream.context.handlerFailed(fault);
        }
        waiting = null;
        leaveRegion();
        var _ = failure == null ? complete(message) : super.completeExceptionally(failure);
    }
}
