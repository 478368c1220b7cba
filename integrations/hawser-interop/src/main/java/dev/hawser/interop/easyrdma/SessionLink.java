package dev.hawser.interop.easyrdma;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Transport;
import dev.hawser.interop.easyrdma.EasyRdmaException.Reason;
import dev.hawser.spi.verbs.DevicePort;
import dev.hawser.spi.verbs.Entry;
import dev.hawser.spi.verbs.Text;
import dev.hawser.spi.verbs.Waits;
import dev.hawser.spi.verbs.WireException;
import dev.hawser.spi.verbs.WireHost;
import dev.hawser.spi.verbs.WireQueuePair;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A session's state machine. Every way of ending the connection calls {@link #end}. The completions of queued regions
 * are called once the device no longer accesses their memory. The buffers are the session's children in the owner tree,
 * so they last until the application or the node closes the session.
 */
final class SessionLink extends Entry implements WireQueuePair.Events {
    private enum State {
        CONNECTING,
        CONNECTED,
        /** The sender accepts no further message, and sends the queued ones that have a credit. */
        FINISHING,
        /** The queue pair is draining. */
        ENDING,
        ENDED
    }

    /**
     * On iWARP a send can complete while its bytes are still in TCP's send buffer. They are dropped if a credit then
     * arrives at the closed socket. Nothing confirms their arrival, so the disconnect waits until the session has been
     * quiet for this long.
     */
    private static final long IWARP_LINGER_NS = 500_000_000;

    /**
     * How long a sender waits for outstanding SENDs after the receiver has disconnected. The disconnect can overtake
     * the receiving device's last acknowledgement, and a message that arrived would then count as lost.
     */
    private static final long LAST_ACK_NS = 50_000_000;

    final Direction direction;
    final Buffers buffers;
    final Opening opening;
    final Pinning pinning;
    final CompletableFuture<Void> connected = new CompletableFuture<>();
    final CompletableFuture<EasyRdmaException> ended = new CompletableFuture<>();
    volatile InetSocketAddress local = new InetSocketAddress(0);
    volatile InetSocketAddress remote;

    private final Runnable review = signal(this::review);
    private final Alarm closeDeadline = alarm(() -> end(reason()));
    private final Alarm linger = alarm(this::review);
    private @Nullable WireQueuePair queuePair;
    private @Nullable Flow flow;
    private volatile State state = State.CONNECTING;
    private volatile String port = "";
    private volatile boolean closeWhenReleased;
    private long lastTrafficNs;

    SessionLink(WireHost host, Direction direction, InetSocketAddress remote) {
        super(host, "easyrdma-session");
        this.direction = direction;
        this.remote = remote;
        this.buffers = new Buffers(direction, review);
        this.opening = new Opening(this);
        this.pinning = new Pinning(this);
    }

    /** Any thread may call this and the next six methods. */
    String peer() {
        return Text.address(remote);
    }

    Transport transport() {
        return new Transport(Transport.Kind.RDMA, port, Optional.empty());
    }

    boolean isConnected() {
        return state == State.CONNECTED && buffers.refusal() == null;
    }

    /** Returns why the session has ended or is ending. */
    EasyRdmaException reason() {
        return Objects.requireNonNull(buffers.refusal());
    }

    /** Refuses further regions and wakes every waiter. The loop then ends the session. */
    void cancel(String how) {
        buffers.shut(new EasyRdmaException(Reason.CANCELLED, "the session with " + peer() + " was " + how));
        review.run();
    }

    void closeWhenReleased() {
        closeWhenReleased = true;
        review.run();
    }

    /** Runs a step on the loop, unless the connection has ended by then. */
    void later(Runnable step) {
        host().execute(() -> {
            if (!isOver()) {
                guarded(step);
            }
        });
    }

    boolean isConnecting() {
        return state == State.CONNECTING;
    }

    WireQueuePair queuePair() {
        return Objects.requireNonNull(queuePair);
    }

    /**
     * Creates the queue pair. RDMA-CM chooses the device by the address, so the options that select a device
     * are ignored.
     */
    WireQueuePair openQueuePair(InetAddress address) throws WireException, HawserException {
        DevicePort chosen = DevicePort.find(this, address, Options.defaults());
        port = chosen.toString();
        flow = direction == Direction.SEND ? new SendFlow(this, chosen.isIwarp()) : new ReceiveFlow(this);
        queuePair = new WireQueuePair(this, chosen, Flow.SEND_DEPTH, flow.receiveDepth(), this);
        queuePair.open();
        flow.prepare(queuePair);
        return queuePair;
    }

    void onConnected() {
        state = State.CONNECTED;
        countOpening();
        review.run();
        Waits.settle(connected, null);
    }

    /** Ends the connection. If the session already has a reason for ending, that reason is kept. */
    void end(EasyRdmaException cause) {
        if (isOver()) {
            return;
        }
        state = State.ENDING;
        buffers.shut(cause);
        if (queuePair == null) {
            onReclaimed();
            return;
        }
        if (connected.isDone()) {
            queuePair.disconnect();
        } else {
            // A blocked connect can keep the queue pair on the device for minutes. None of the application's memory is
            // posted yet, so the session need not wait for that.
            queuePair.whenClosed(this::onReclaimed);
        }
        queuePair.close();
    }

    void tell(Completion completion, @Nullable EasyRdmaException failure, int bytes) {
        try {
            completion.onDone(failure, bytes);
        } catch (Throwable e) {
            if (!(e instanceof EasyRdmaException)) {
                logError("a completion failed, which aborts its session", e);
            }
            cancel("aborted, because a completion threw " + Text.describe(e));
            later(() -> end(reason()));
        }
    }

    @Override
    public void onReceive(int length) {
        Objects.requireNonNull(flow).onReceive(queuePair(), length);
        onTraffic();
    }

    @Override
    public void onSent() {
        Objects.requireNonNull(flow).onSent();
        onTraffic();
    }

    @Override
    public void onRequestFailed(WireQueuePair.RequestFailure kind, String description) {
        if (kind == WireQueuePair.RequestFailure.OVERRUN) {
            end(Objects.requireNonNull(flow).overrun());
        } else if (kind == WireQueuePair.RequestFailure.OVERRUN_AT_PEER && direction == Direction.SEND) {
            lose(Reason.TOO_LARGE, "a message was larger than the receiver's buffer, though not than its credit");
        } else {
            lose(Reason.FAILED, description);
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
    public void onStall(String why) {
        lose(Reason.FAILED, why);
    }

    /** Defers the work, because a queue pair may close in the middle of a call to it. */
    @Override
    public void onReclaimed() {
        host().execute(() -> guarded(this::settle));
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
    }

    @Override
    protected void crashed(Throwable error) {
        end(Errors.internal("the session with " + peer(), error));
    }

    @Override
    protected String state() {
        return state.name().toLowerCase(Locale.ROOT);
    }

    @Override
    protected String detail() {
        return Text.address(local) + " to " + peer() + ", to " + direction;
    }

    private boolean isOver() {
        return state == State.ENDING || state == State.ENDED;
    }

    private void onTraffic() {
        lastTrafficNs = nowNs();
        review.run();
    }

    void onDisconnected() {
        EasyRdmaException cause = new EasyRdmaException(Reason.DISCONNECTED, peer() + " has disconnected");
        if (direction == Direction.SEND
                && !isOver()
                && !queuePair().isIwarp()
                && queuePair().outstanding() > 0) {
            buffers.shut(cause);
            state = State.FINISHING;
            closeDeadline.noLaterThan(nowNs() + LAST_ACK_NS);
            review.run();
        } else {
            end(cause);
        }
    }

    @Override
    protected void evict(String why) {
        end(new EasyRdmaException(Reason.CANCELLED, "the session with " + peer() + " " + why));
        close();
    }

    private void lose(Reason reason, String why) {
        end(new EasyRdmaException(reason, "the session with " + peer() + " was lost: " + why));
    }

    private void review() {
        if (buffers.refusal() != null && state == State.CONNECTED && direction == Direction.SEND) {
            state = State.FINISHING;
            closeDeadline.after(host().nanos(Option.CLOSE_TIMEOUT));
        } else if (buffers.refusal() != null && state != State.FINISHING) {
            end(reason());
        }
        if (flow != null && !isOver()) {
            flow.stage(queuePair());
            queuePair().post();
        }
        if (state == State.FINISHING && !buffers.hasWorkForTheDevice()) {
            finishOnceQuiet();
        }
        if (closeWhenReleased && buffers.held() == 0) {
            close();
        }
    }

    private void finishOnceQuiet() {
        boolean mayBeInTcp = queuePair().isIwarp() && count(Counter.MESSAGES_SENT) > 0;
        if (mayBeInTcp && nowNs() - lastTrafficNs < IWARP_LINGER_NS) {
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
        List.of(closeDeadline, linger).forEach(Alarm::cancel);
        countEnd(connected.isDone());
        pinning.end(reason());
        buffers.end().forEach(completion -> tell(completion, reason(), 0));
        ended.complete(reason());
        if (!connected.isDone()) {
            close();
        }
        advance();
    }
}
