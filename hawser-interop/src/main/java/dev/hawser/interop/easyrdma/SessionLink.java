package dev.hawser.interop.easyrdma;

import dev.hawser.Counter;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Transport;
import dev.hawser.internal.connection.LoopResources;
import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.WorkStatus;
import dev.hawser.internal.loop.ErrorLog;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.owner.Evictable;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.rdma.Duty;
import dev.hawser.internal.rdma.ForeignCm;
import dev.hawser.internal.rdma.LocalPort;
import dev.hawser.internal.rdma.QueuePair;
import dev.hawser.internal.rdma.QueuePairEvents;
import dev.hawser.internal.rdma.RdmaUnavailableException;
import dev.hawser.internal.report.Counters;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Addresses;
import dev.hawser.interop.common.StallWatch;
import dev.hawser.interop.easyrdma.EasyRdmaException.Reason;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A session's life. Whatever ends its connection calls {@link #end}, and what was queued is settled once the device has let go. Its
 * buffers are its children, so they last until the application or the node closes it.
 */
final class SessionLink extends Owner implements Evictable, QueuePairEvents {
    private enum State {
        CONNECTING,
        CONNECTED,
        /** It takes no further message, and sends those that have a credit. */
        FINISHING,
        /** The queue pair is draining. */
        ENDING,
        ENDED
    }

    /**
     * On iWARP a send can complete while TCP still has its bytes, which are dropped if a credit then meets the closed socket. Nothing
     * confirms their arrival, so the disconnect waits until the session has been quiet for this long.
     */
    private static final long IWARP_LINGER_NS = 500_000_000;

    /** A receiver's disconnect can overtake its device's last acknowledgement, and a message that arrived would count as lost. */
    private static final long LAST_ACK_NS = 50_000_000;

    final Options options;
    final Direction direction;
    final Buffers buffers;
    final Counters counters;
    final Opening opening;
    final Pinning pinning;
    final CompletableFuture<Void> connected = new CompletableFuture<>();
    final CompletableFuture<EasyRdmaException> ended = new CompletableFuture<>();
    volatile InetSocketAddress local = new InetSocketAddress(0);
    volatile InetSocketAddress remote;

    private final LoopResources resources;
    private final Signal review = signal(this::review);
    private final Timer closeDeadline = timer(() -> end(reason()));
    private final Timer linger = timer(this::review);
    private final StallWatch stall;
    private @Nullable QueuePair queuePair;
    private @Nullable Flow flow;
    private volatile State state = State.CONNECTING;
    private volatile String port = "";
    private volatile boolean closeWhenReleased;
    private long lastTrafficNs;

    SessionLink(LoopResources resources, Options options, Direction direction, InetSocketAddress remote) {
        super(resources.loop(), "easyrdma-session");
        this.resources = resources;
        this.options = options;
        this.direction = direction;
        this.remote = remote;
        this.counters = new Counters(resources.counters());
        this.buffers = new Buffers(direction, review);
        this.stall = new StallWatch(this, options, why -> lose(Reason.FAILED, why));
        this.opening = new Opening(this);
        this.pinning = new Pinning(this);
    }

    /** Any thread may call this and the next six. */
    String peer() {
        return Addresses.format(remote);
    }

    Transport transport() {
        return new Transport(true, port, Optional.empty());
    }

    boolean isConnected() {
        return state == State.CONNECTED && buffers.refusal() == null;
    }

    /** Returns why it has ended or is ending. */
    EasyRdmaException reason() {
        return Objects.requireNonNull(buffers.refusal());
    }

    /** Refuses further regions and wakes every waiter. The loop then finishes. */
    void cancel(String how) {
        buffers.shut(new EasyRdmaException(Reason.CANCELLED, "the session with " + peer() + " was " + how));
        review.raise();
    }

    void closeWhenReleased() {
        closeWhenReleased = true;
        review.raise();
    }

    /** Runs a step on the loop, unless the connection has ended by then. */
    void later(Runnable step) {
        loop().execute(() -> {
            if (!isOver()) {
                guarded(step);
            }
        });
    }

    QueuePair queuePair() {
        return Objects.requireNonNull(queuePair);
    }

    /** RDMA-CM chooses the device by the address, so no option may choose another. */
    QueuePair openQueuePair(InetAddress address) throws FabricException, RdmaUnavailableException {
        LocalPort chosen = resources.devices().choose(address, Options.defaults());
        port = chosen.toString();
        flow = direction == Direction.SEND
                ? new SendFlow(this, chosen.device().info().iwarp())
                : new ReceiveFlow(this);
        queuePair = adopt(new QueuePair(
                chosen, Duty.FOREIGN, Flow.SEND_DEPTH, flow.receiveDepth(), options, (int) resources.random(), this));
        queuePair.open();
        flow.prepare(queuePair);
        return queuePair;
    }

    void onConnected() {
        state = State.CONNECTED;
        counters.addOpening();
        review.raiseOnLoop();
        Failures.settle(connected, null);
    }

    /** The first cause wins. */
    void end(EasyRdmaException cause) {
        if (isOver()) {
            return;
        }
        state = State.ENDING;
        buffers.shut(cause);
        if (queuePair == null) {
            onFenced();
            return;
        }
        if (connected.isDone()) {
            ForeignCm.disconnect(queuePair);
        } else {
            // A connect that blocks can keep the device for minutes, but no memory of the application's is posted yet.
            queuePair.whenClosed(this::onFenced);
        }
        queuePair.close();
    }

    void tell(Completion completion, @Nullable EasyRdmaException failure, int bytes) {
        try {
            completion.onDone(failure, bytes);
        } catch (Throwable e) {
            if (!(e instanceof EasyRdmaException)) {
                loop().errors().report("a completion failed, which aborts its session", e);
            }
            cancel("aborted, because a completion threw " + ErrorLog.describe(e));
            later(() -> end(reason()));
        }
    }

    @Override
    public void onReceive(Chunk buffer, int length) {
        Objects.requireNonNull(flow).onReceive(queuePair(), length);
        onTraffic();
    }

    @Override
    public void onSendsDone() {
        stall.progress();
        Objects.requireNonNull(flow).onSent();
        onTraffic();
    }

    @Override
    public void onBadStatus(int status) {
        if (WorkStatus.isOverrun(status)) {
            end(Objects.requireNonNull(flow).overrun());
        } else if (WorkStatus.isOverrunAtPeer(status) && direction == Direction.SEND) {
            lose(Reason.TOO_LARGE, "a message was larger than the receiver's buffer, though not than its credit");
        } else if (status != WorkStatus.FLUSHED) {
            lose(Reason.FAILED, WorkStatus.describe(status));
        }
    }

    @Override
    public void onFailure(String cause, boolean byPeer) {
        if (state == State.CONNECTING) {
            opening.fail(byPeer ? Reason.REFUSED : Reason.FAILED, cause);
        } else if (byPeer) {
            onDisconnected();
        } else {
            lose(Reason.FAILED, cause);
        }
    }

    @Override
    public void onCmEvent(CmEvent event) {
        if (state == State.CONNECTING) {
            opening.onEvent(event);
        } else if (event.kind() == CmEvent.Kind.DISCONNECTED) {
            onDisconnected();
        }
    }

    /** Later, since a queue pair may close in the middle of a call to it. */
    @Override
    public void onFenced() {
        loop().execute(() -> guarded(this::settle));
    }

    @Override
    protected void stop() {
        cancel("closed");
        buffers.dropFilled();
    }

    @Override
    protected boolean settled() {
        return state == State.ENDED;
    }

    @Override
    protected void release() {
        buffers.dropFilled();
        resources.onIdle().run();
    }

    @Override
    protected void crashed(Throwable error) {
        loop().errors().report("internal error, which ends its session", error);
        end(Errors.internal("the session with " + peer(), error));
    }

    @Override
    protected String state() {
        return state.name().toLowerCase(Locale.ROOT);
    }

    @Override
    protected String detail() {
        return Addresses.format(local) + " to " + peer() + ", to " + direction;
    }

    private boolean isOver() {
        return state == State.ENDING || state == State.ENDED;
    }

    private void onTraffic() {
        lastTrafficNs = loop().nowNs();
        review.raiseOnLoop();
    }

    private void onDisconnected() {
        EasyRdmaException cause = new EasyRdmaException(Reason.DISCONNECTED, peer() + " has disconnected");
        if (direction == Direction.SEND
                && !isOver()
                && !queuePair().isIwarp()
                && queuePair().outstanding() > 0) {
            buffers.shut(cause);
            state = State.FINISHING;
            closeDeadline.noLaterThan(loop().nowNs() + LAST_ACK_NS);
            review.raiseOnLoop();
        } else {
            end(cause);
        }
    }

    @Override
    public void evict(String why) {
        end(new EasyRdmaException(Reason.CANCELLED, "the session with " + peer() + " " + why));
        close();
    }

    private void lose(Reason reason, String why) {
        end(new EasyRdmaException(reason, "the session with " + peer() + " was lost: " + why));
    }

    private void review() {
        if (buffers.refusal() != null && state == State.CONNECTED && direction == Direction.SEND) {
            state = State.FINISHING;
            closeDeadline.after(options.get(Option.CLOSE_TIMEOUT).toNanos());
        } else if (buffers.refusal() != null && state != State.FINISHING) {
            end(reason());
        }
        if (flow != null && !isOver()) {
            flow.stage(queuePair());
            stall.post(queuePair());
        }
        if (state == State.FINISHING && !buffers.hasWorkForTheDevice()) {
            finishOnceQuiet();
        }
        if (closeWhenReleased && buffers.held() == 0) {
            close();
        }
    }

    private void finishOnceQuiet() {
        boolean mayBeInTcp = queuePair().isIwarp() && counters.get(Counter.MESSAGES_SENT) > 0;
        if (mayBeInTcp && loop().nowNs() - lastTrafficNs < IWARP_LINGER_NS) {
            linger.at(lastTrafficNs + IWARP_LINGER_NS);
        } else {
            end(reason());
        }
    }

    private void settle() {
        if (state != State.ENDING) {
            return;
        }
        state = State.ENDED;
        List.of(closeDeadline, linger).forEach(Timer::cancel);
        stall.progress();
        counters.addEnd(connected.isDone(), closingNs());
        pinning.end(reason());
        buffers.end().forEach(completion -> tell(completion, reason(), 0));
        ended.complete(reason());
        if (!connected.isDone()) {
            close();
        }
        advance();
    }
}
