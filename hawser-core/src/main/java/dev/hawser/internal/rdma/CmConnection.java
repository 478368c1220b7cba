package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.CmId;
import dev.hawser.internal.fabric.CmTuning;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Handle;
import dev.hawser.internal.fabric.OneSided;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.owner.DeferredCloser;
import dev.hawser.internal.owner.Owner;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The id of one queue pair, which owns it and so goes after it.
 *
 * <p>On iWARP, connecting blocks, and so does closing the id or the queue pair before the connect has ended, for
 * minutes if the network drops packets. Both are then left to another thread, and the loop waits only briefly.
 */
final class CmConnection extends Owner implements CmEvents.User {
    /** The client's or the server's steps. What they throw fails the queue pair. */
    interface Steps {
        void onEvent(CmConnection end, CmEvent event) throws FabricException;
    }

    interface Step {
        void run() throws FabricException;
    }

    private static final long BLOCKED_CLOSE_NS = 250_000_000;

    /** DISCONNECTED can overtake the last frames, which wait in the completion queue. */
    private static final long LAST_FRAMES_NS = 100_000_000;

    private final QueuePair queuePair;
    private final CmEvents events;
    private final Steps steps;
    private final Timer patience = timer(this::stopWaiting);
    private final Timer disconnected;
    private CompletableFuture<?> call = CompletableFuture.completedFuture(null);
    private @Nullable CmId id;
    private Runnable idClosed = () -> {};
    private boolean pending;
    private boolean waiting;

    CmConnection(QueuePair queuePair, CmEvents events, Steps steps) {
        super(queuePair.loop(), "cm-id");
        this.queuePair = queuePair;
        this.events = events;
        this.steps = steps;
        this.disconnected = timer(() -> queuePair.failByPeer("the peer disconnected " + queuePair.local()));
    }

    static String describe(CmEvent event) {
        String status = switch (event.status()) {
            case 0 -> "";
            case 8 -> ": nothing listens there";
            case 28 -> ": the peer refused the request";
            default -> event.status() < 0 ? ": " + Errno.describe(-event.status()) : ": reason " + event.status();
        };
        return "RDMA-CM reported " + event.kind() + status;
    }

    /** RDMA-CM picks the device by itself, and a queue pair's number means nothing on another. */
    static void checkDevice(CmId id, QueuePair queuePair) throws FabricException {
        String own = queuePair.local().device().name();
        if (!id.deviceName().equals(own)) {
            throw new FabricException(
                    "RDMA-CM",
                    Errno.ENODEV,
                    "the address belongs to " + id.deviceName() + ", not " + own + "; set rdma-address, not device");
        }
    }

    void own(CmId created) {
        id = created;
        idClosed = events.enrol(created, this);
    }

    CmId id() {
        return Objects.requireNonNull(id);
    }

    /** Returns whether closing the id or the queue pair might block. */
    boolean mayBlock() {
        return pending || !call.isDone();
    }

    /** Runs a step, and fails the queue pair if it throws. */
    void attempt(Step step) {
        try {
            step.run();
        } catch (FabricException | RuntimeException | Error e) {
            fail(queuePair.local() + ": "
                    + RdmaUnavailableException.from(e, loop()).reason());
        }
    }

    /** Starts to connect. {@code failed} runs later, on the loop, if the call throws on iWARP. */
    void connect(byte[] data, Consumer<FabricException> failed) throws FabricException {
        CmId own = id();
        int number = queuePair.number();
        OneSided oneSided = queuePair.addressing().oneSided();
        if (!queuePair.isIwarp()) {
            own.connect(number, data, oneSided);
            return;
        }
        CompletableFuture<@Nullable FabricException> returned = new CompletableFuture<>();
        queuePair.movedByCm(QueuePairState.RTR);
        loop().fabric().offload(() -> {
            try {
                own.connect(number, data, oneSided);
            } catch (FabricException e) {
                returned.complete(e);
                loop().execute(() -> onConnectFailed(() -> failed.accept(e)));
            } catch (RuntimeException | Error e) {
                returned.complete(null);
                loop().execute(() -> onConnectFailed(
                        () -> fail(RdmaUnavailableException.from(e, loop()).reason())));
            } finally {
                returned.complete(null);
            }
        });
        call = returned;
        pending = true;
    }

    void ready(CmTuning tuning) throws FabricException {
        // A failure may leave it in RTR, where the device already writes into its buffers.
        queuePair.movedByCm(QueuePairState.RTR);
        id().ready(queuePair.handle(), tuning);
    }

    void accept(CmTuning tuning, byte[] data) throws FabricException {
        checkDevice(id(), queuePair);
        ready(tuning);
        id().accept(queuePair.number(), data, tuning.oneSided());
        pending = queuePair.isIwarp();
        queuePair.movedByCm(QueuePairState.RTS);
    }

    @Override
    public void onEvent(CmEvent event) {
        // These two are about the device, and leave a connect as unanswered as it was.
        pending &= event.kind() == CmEvent.Kind.ADDR_CHANGE || event.kind() == CmEvent.Kind.DEVICE_REMOVAL;
        if (queuePair.isOpen()) {
            attempt(() -> queuePair.onCmEvent(event));
        }
        if (queuePair.isOpen()) {
            attempt(() -> steps.onEvent(this, event));
        }
    }

    void onUnexpected(CmEvent event) {
        switch (event.kind()) {
            case DISCONNECTED -> disconnected.after(LAST_FRAMES_NS);
            case REJECTED, CONNECT_ERROR -> queuePair.failByPeer(describe(event) + " on " + queuePair.local());
            case TIMEWAIT_EXIT -> {}
            default -> fail(describe(event) + " on " + queuePair.local());
        }
    }

    @Override
    public void fail(String cause) {
        queuePair.fail(cause);
    }

    @Override
    protected void stop() {
        CmId own = id;
        if (own != null) {
            events.forget(own);
            if (mayBlock()) {
                closeElsewhere(own);
            } else {
                whenClosed(idClosed);
            }
        }
    }

    @Override
    protected boolean settled() {
        return !waiting;
    }

    @Override
    protected void release() throws FabricException {
        if (id != null) {
            id.close();
        }
    }

    @Override
    protected void crashed(Throwable error) {
        queuePair.crashed(error);
    }

    private void onConnectFailed(Runnable report) {
        pending = false;
        if (isOpen() && queuePair.isOpen()) {
            guarded(report);
        }
    }

    private void closeElsewhere(CmId own) {
        Handle surrendered = queuePair.surrender();
        DeferredCloser device = queuePair.local().device().closer();
        device.hold();
        id = null;
        waiting = true;
        patience.after(BLOCKED_CLOSE_NS);
        Runnable closeBoth = () -> {
            try {
                DeferredCloser.closeOrReport(own);
                DeferredCloser.closeOrReport(surrendered);
            } finally {
                device.letGo();
                idClosed.run();
                loop().execute(this::stopWaiting);
            }
        };
        var _ = call.thenRunAsync(closeBoth, loop().fabric()::offload);
    }

    private void stopWaiting() {
        waiting = false;
        advance();
    }
}
