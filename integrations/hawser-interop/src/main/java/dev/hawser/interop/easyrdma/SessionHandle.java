package dev.hawser.interop.easyrdma;

import dev.hawser.Counter;
import dev.hawser.Option;
import dev.hawser.Region;
import dev.hawser.Transport;
import dev.hawser.spi.verbs.Waits;
import dev.hawser.spi.verbs.WireBuffer;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;

/** The part of a session's API that {@link Sender} and {@link Receiver} share. */
abstract class SessionHandle {
    /**
     * How long {@code configure} waits for pinning, which has no deadline in the kernel and takes seconds for the
     * largest regions.
     */
    private static final long PINNING_NS = 60_000_000_000L;

    final SessionLink link;
    final Buffers buffers;
    private final AtomicBoolean cancelled = new AtomicBoolean();

    SessionHandle(SessionLink link) {
        this.link = link;
        this.buffers = link.buffers;
    }

    public final InetSocketAddress localAddress() {
        return link.local;
    }

    public final InetSocketAddress remoteAddress() {
        return link.remote;
    }

    public final Transport transport() {
        return link.transport();
    }

    public final long count(Counter counter) {
        return link.count(counter);
    }

    public final void configure(int size, int count) throws EasyRdmaException, InterruptedException {
        Errors.await("configure", PINNING_NS, () -> configureAsync(size, count));
    }

    public final void configure(Region memory, int count) throws EasyRdmaException, InterruptedException {
        Errors.await("configure", PINNING_NS, () -> configureAsync(memory, count));
    }

    public final CompletableFuture<Void> configureAsync(int size, int count) {
        return link.pinning.allocate(size, count);
    }

    public final CompletableFuture<Void> configureAsync(Region memory, int count) {
        return link.pinning.use(memory, count);
    }

    public final void queue(Region slice, Completion completion, Duration timeout)
            throws EasyRdmaException, InterruptedException {
        Objects.requireNonNull(completion, "completion");
        var _ = buffers.await("queue", timeout, false, () -> {
            WireBuffer checked = link.pinning.check(slice);
            Slot slot = buffers.takeIdle(false);
            if (slot != null) {
                slot.cover(checked).completion = completion;
                try {
                    buffers.queue(slot);
                } catch (EasyRdmaException e) {
                    buffers.release(slot);
                    throw e;
                }
            }
            return slot;
        });
    }

    public final boolean isConnected() {
        return link.isConnected();
    }

    public final int queuedBuffers() {
        return buffers.queued();
    }

    public final int heldBuffers() {
        return buffers.held();
    }

    public final CompletableFuture<EasyRdmaException> ended() {
        return link.ended.copy();
    }

    public final void abort() {
        cancelled.set(true);
        link.cancel("aborted");
        link.later(() -> link.end(link.reason()));
    }

    public final void close() throws EasyRdmaException {
        CompletableFuture<Void> closed = closeAsync();
        if (Waits.awaitClose(
                        "the session with " + link.peer(), closed, link.host().nanos(Option.CLOSE_TIMEOUT))
                && closed.isCompletedExceptionally()) {
            throw Errors.during("close", (EasyRdmaException) closed.exceptionNow());
        }
    }

    public final CompletableFuture<Void> closeAsync() {
        CompletableFuture<Void> closed = beginClose();
        link.host().execute(link::close);
        return closed;
    }

    public final CompletableFuture<Void> closeWhenReleased() {
        CompletableFuture<Void> closed = beginClose();
        link.closeWhenReleased();
        return closed;
    }

    @Override
    public final String toString() {
        return "Session[" + link.detail() + "]";
    }

    private CompletableFuture<Void> beginClose() {
        boolean first = cancelled.compareAndSet(false, true);
        link.cancel("closed");
        buffers.dropFilled();
        CompletableFuture<Void> closed = new CompletableFuture<>();
        link.whenClosed(() -> Waits.settle(
                closed,
                first && buffers.dropped() > 0
                        ? new EasyRdmaException(
                                link.reason().reason(),
                                buffers.dropped() + " queued messages were not sent: "
                                        + link.reason().getMessage())
                        : null));
        return closed;
    }
}
