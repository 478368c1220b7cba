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
 * The RDMA-CM id of one queue pair. The queue pair owns this object, so the id is destroyed before the queue pair.
 *
 * <p>On iWARP, the connect call blocks. Closing the id or the queue pair while a connect is unanswered blocks too, for
 * minutes if the network drops packets. Another thread makes these calls, and a close waits for it only briefly.
 */
final class CmConnection extends Owner implements CmEvents.User {
    /** Handles the id's events for the client or for the server. An exception from it fails the queue pair. */
    interface Steps {
        void onEvent(CmConnection connection, CmEvent event) throws FabricException;
    }

    interface Step {
        void run() throws FabricException;
    }

    private static final long BLOCKED_CLOSE_NS = 250_000_000;

    /**
     * How long the failure is delayed after DISCONNECTED, which can arrive while the peer's last frames are still in
     * the completion queue.
     */
    private static final long LAST_FRAMES_NS = 100_000_000;

    private final QueuePair queuePair;
    private final CmEvents events;
    private final Steps steps;
    private final Timer blockedCloseDeadline = timer(this::stopWaiting);
    private final Timer disconnected;
    private CompletableFuture<?> connectCall = CompletableFuture.completedFuture(null);
    private @Nullable CmId id;
    private Runnable idClosed = () -> {};
    private boolean connectPending;
    private boolean waitingForClose;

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

    /**
     * Checks that the id is on the queue pair's device. RDMA-CM picks the device by itself, and a queue pair number is
     * valid only on its own device.
     */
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
        return connectPending || !connectCall.isDone();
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

    /**
     * Starts to connect. On iWARP another thread makes the call, and if that throws, {@code failed} runs later on
     * the loop.
     */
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
        connectCall = returned;
        connectPending = true;
    }

    void ready(CmTuning tuning) throws FabricException {
        // Record RTR first: a failure may leave the queue pair in RTR, where the device can write into its buffers.
        queuePair.movedByCm(QueuePairState.RTR);
        id().ready(queuePair.handle(), tuning);
    }

    void accept(CmTuning tuning, byte[] data) throws FabricException {
        checkDevice(id(), queuePair);
        ready(tuning);
        id().accept(queuePair.number(), data, tuning.oneSided());
        connectPending = queuePair.isIwarp();
        queuePair.movedByCm(QueuePairState.RTS);
    }

    @Override
    public void onEvent(CmEvent event) {
        // Any event ends a pending connect or accept, except these two, which concern the device.
        connectPending &= event.kind() == CmEvent.Kind.ADDR_CHANGE || event.kind() == CmEvent.Kind.DEVICE_REMOVAL;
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
                closeOnOtherThread(own);
            } else {
                whenClosed(idClosed);
            }
        }
    }

    @Override
    protected boolean settled() {
        return !waitingForClose;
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
        connectPending = false;
        if (isOpen() && queuePair.isOpen()) {
            guarded(report);
        }
    }

    private void closeOnOtherThread(CmId own) {
        Handle surrendered = queuePair.detachHandle();
        DeferredCloser device = queuePair.local().device().closer();
        device.hold();
        id = null;
        waitingForClose = true;
        blockedCloseDeadline.after(BLOCKED_CLOSE_NS);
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
        var _ = connectCall.thenRunAsync(closeBoth, loop().fabric()::offload);
    }

    private void stopWaiting() {
        waitingForClose = false;
        advance();
    }
}
