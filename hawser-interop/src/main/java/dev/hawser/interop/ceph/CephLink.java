package dev.hawser.interop.ceph;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Transport;
import dev.hawser.internal.connection.LoopResources;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.owner.Evictable;
import dev.hawser.internal.owner.HandleOwner;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.rdma.LocalPort;
import dev.hawser.internal.rdma.QueuePair;
import dev.hawser.internal.rdma.RdmaUnavailableException;
import dev.hawser.internal.report.Counters;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Addresses;
import dev.hawser.internal.text.Units;
import dev.hawser.interop.common.Ports;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A stream's life. Whatever ends it calls {@link #end}, and the verdict is given once its queue pair has drained. */
final class CephLink extends Owner implements Evictable {
    private enum State {
        HANDSHAKE,
        OPEN,
        /** This end is closing, and sends what is left. */
        DRAINING,
        /** One end has closed or gone, and what is on the way gets a moment to arrive. */
        PARTING,
        ENDED
    }

    /** Ceph takes the end of the socket for a fault, so it gets this long to see the empty SEND first. */
    private static final long OWN_PARTING_NS = 1_000_000_000;

    /** The end of the socket can overtake the peer's last SENDs, and those can overtake its acknowledgements. */
    private static final long PEER_PARTING_NS = 250_000_000;

    final Input input;
    final Output output;
    final Counters counters;
    final InetSocketAddress local;
    final InetSocketAddress remote;
    final CompletableFuture<Void> closed = new CompletableFuture<>();

    /** Completes on this loop, or fails once all is released. */
    final CompletableFuture<CephLink> opened = new CompletableFuture<>();

    private final LoopResources resources;
    private final Settings settings;
    private final Signal review = signal(this::review);
    private final Timer deadline = timer(this::onDeadline);
    private @Nullable Transfers transfers;
    private volatile State state = State.HANDSHAKE;
    private volatile String port = "";
    private volatile boolean lostData;
    private volatile boolean abortWanted;
    private HawserException reason;
    private boolean orderly;

    CephLink(LoopResources resources, Settings settings, InetSocketAddress local, InetSocketAddress remote) {
        super(resources.loop(), "ceph-stream");
        this.resources = resources;
        this.settings = settings;
        this.local = local;
        this.remote = remote;
        this.counters = new Counters(resources.counters());
        this.input = new Input(settings.options().get(Option.WINDOW), review);
        this.output = new Output(settings.bufferBytes(), review);
        this.reason = closedHere();
    }

    /** Joins an owner and takes over the socket, on the socket's loop. {@link #opened} hears the outcome in any case. */
    void start(Owner parent, HandleOwner<StreamSocket> socket, boolean client, long deadlineNs) {
        if (!parent.tryAdopt(this)) {
            opened.completeExceptionally(reason);
            return;
        }
        whenClosed(this::report);
        try {
            if (socket.passTo(this) == null) {
                throw HandleOwner.socketGone();
            }
            onLoop(() -> {
                deadline.at(deadlineNs);
                adopt(new RecordExchange(this, resources, socket, client)).start();
            });
        } catch (FabricException e) {
            onLoop(() -> end(Failures.opening("the stream to " + peer() + " could not start", e)));
        }
    }

    String peer() {
        return Addresses.format(remote);
    }

    Transport transport() {
        return new Transport(true, port, Optional.empty());
    }

    boolean hasEnded() {
        return state == State.ENDED;
    }

    boolean lostData() {
        return lostData;
    }

    /** From any thread: this end writes and reads no more. */
    void shut() {
        output.shut(closedHere());
        input.shut(closedHere());
    }

    /** From any thread. */
    void abort() {
        abortWanted = true;
        shut();
        onLoop(() -> end(closedHere()));
    }

    /** Creates the queue pair, with its receives posted. */
    QueuePair openQueuePair() throws FabricException, RdmaUnavailableException {
        LocalPort chosen = Ports.choose(resources, local.getAddress(), settings.options());
        if (chosen.device().info().iwarp() || chosen.port().mtu() < HandshakeRecord.MTU) {
            throw new RdmaUnavailableException(
                    chosen + " is not RoCE or InfiniBand with an MTU of at least " + HandshakeRecord.MTU, true);
        }
        port = chosen.toString();
        transfers = new Transfers(this, settings, chosen, (int) resources.random());
        transfers.open();
        return transfers.queuePair();
    }

    void open() {
        if (state != State.HANDSHAKE) {
            return;
        }
        state = State.OPEN;
        deadline.cancel();
        counters.addOpening();
        reviewSoon();
        opened.complete(this);
    }

    void reviewSoon() {
        review.raiseOnLoop();
    }

    void onSocketEnded(String how) {
        if (state == State.HANDSHAKE) {
            end(new HawserException.Lost("the handshake with " + peer() + " failed: " + how, null));
        } else if (state == State.PARTING && orderly) {
            end(reason);
        } else {
            part(lost(how), PEER_PARTING_NS);
        }
    }

    @Override
    public void evict(String why) {
        end(new HawserException.Closed("the stream to " + peer() + " " + why, null));
    }

    void lose(String why) {
        end(lost(why));
    }

    /** The first cause wins. */
    void end(HawserException cause) {
        if (state == State.ENDED) {
            return;
        }
        reason = state == State.PARTING ? reason : cause;
        state = State.ENDED;
        deadline.cancel();
        output.shut(reason);
        // Later, since this may be in the middle of a call to the queue pair.
        loop().execute(() -> {
            close();
            if (transfers != null) {
                transfers.queuePair().close();
                transfers.queuePair().whenClosed(this::advance);
            }
            advance();
        });
    }

    @Override
    protected void stop() {
        if (state == State.HANDSHAKE || abortWanted) {
            end(closedHere());
        } else if (state == State.OPEN) {
            shut();
            state = State.DRAINING;
            deadline.after(settings.nanos(Option.CLOSE_TIMEOUT));
            reviewSoon();
        }
    }

    @Override
    protected boolean settled() {
        return state == State.ENDED
                && (transfers == null || transfers.queuePair().isClosed());
    }

    @Override
    protected void release() {
        lostData |= !output.isConfirmed();
        output.release();
        if (transfers != null) {
            transfers.release();
        }
    }

    @Override
    protected void crashed(Throwable error) {
        loop().errors().report("internal error, which ends its stream", error);
        end(Failures.internal("the stream to " + peer(), error));
    }

    @Override
    protected String state() {
        return state.name().toLowerCase(Locale.ROOT);
    }

    @Override
    protected String detail() {
        return Addresses.format(local) + " to " + peer();
    }

    private void onLoop(Runnable step) {
        loop().execute(() -> {
            if (state != State.ENDED) {
                guarded(step);
            }
        });
    }

    private void review() {
        if (transfers == null || state == State.ENDED) {
            return;
        }
        transfers.pump(state == State.DRAINING);
        if (transfers.hasPeerClosed()) {
            part(new HawserException.Closed(peer() + " closed the stream", null), PEER_PARTING_NS);
            if (state == State.PARTING && output.isConfirmed()) {
                end(reason);
            }
        } else if (state == State.DRAINING && transfers.hasCloseArrived()) {
            orderly = true;
            part(closedHere(), OWN_PARTING_NS);
        }
    }

    private void part(HawserException cause, long withinNs) {
        if (state == State.OPEN || state == State.DRAINING) {
            state = State.PARTING;
            reason = cause;
            output.shut(cause);
            deadline.noLaterThan(loop().nowNs() + withinNs);
        }
    }

    private void onDeadline() {
        Option<Duration> limit = state == State.HANDSHAKE ? Option.HANDSHAKE_TIMEOUT : Option.CLOSE_TIMEOUT;
        end(new HawserException.Timeout(
                peer()
                        + (state == State.HANDSHAKE
                                ? " did not finish Ceph's handshake"
                                : " did not take all that was written, and the close,")
                        + " within the " + limit + " of " + Units.time(settings.nanos(limit)),
                null));
    }

    private void report() {
        boolean peerClosed = transfers != null && transfers.hasPeerClosed();
        input.end(peerClosed ? null : reason);
        resources.onIdle().run();
        boolean neverOpened = opened.completeExceptionally(reason);
        counters.addEnd(!neverOpened, closingNs());
        Failures.settle(closed, (orderly || peerClosed) && !lostData ? null : reason);
    }

    private HawserException closedHere() {
        return new HawserException.Closed("the stream to " + peer() + " is closed", null);
    }

    private HawserException lost(String why) {
        return new HawserException.Lost("the stream to " + peer() + " was lost: " + why, null);
    }
}
