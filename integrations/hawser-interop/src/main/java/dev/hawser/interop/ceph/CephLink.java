package dev.hawser.interop.ceph;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Transport;
import dev.hawser.spi.verbs.DevicePort;
import dev.hawser.spi.verbs.Entry;
import dev.hawser.spi.verbs.SetupSocket;
import dev.hawser.spi.verbs.Text;
import dev.hawser.spi.verbs.Waits;
import dev.hawser.spi.verbs.WireException;
import dev.hawser.spi.verbs.WireHost;
import dev.hawser.spi.verbs.WireQueuePair;
import java.time.Duration;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A stream's state machine. Every way of ending calls {@link #end}, and the outcome is reported once the queue pair
 * has drained.
 */
final class CephLink extends Entry {
    private enum State {
        HANDSHAKE,
        OPEN,
        /** This end is closing, and is sending the bytes that remain. */
        DRAINING,
        /** One end has closed or gone. SENDs and acknowledgements in flight get a short time to arrive. */
        PARTING,
        ENDED
    }

    /**
     * How long the TCP socket stays open after this end's empty SEND, which signals the close. Ceph treats the end of
     * the socket as a fault, so it must see that SEND first.
     */
    private static final long OWN_PARTING_NS = 1_000_000_000;

    /**
     * How long to wait after the peer has closed or gone. The end of its TCP socket can overtake its last SENDs, and
     * those can overtake its acknowledgements of this end's SENDs.
     */
    private static final long PEER_PARTING_NS = 250_000_000;

    final Input input;
    final Output output;
    final SetupSocket socket;
    final int bufferBytes;
    final CompletableFuture<Void> closed = new CompletableFuture<>();

    /** Completes on this stream's loop when the handshake succeeds. Otherwise it fails once everything is released. */
    final CompletableFuture<CephLink> opened = new CompletableFuture<>();

    private final Runnable review = signal(this::review);
    private final Alarm deadline = alarm(this::onDeadline);
    private @Nullable Transfers transfers;
    private volatile State state = State.HANDSHAKE;
    private volatile String port = "";
    private volatile boolean lostData;
    private volatile boolean abortWanted;
    private HawserException reason;
    private boolean orderly;

    CephLink(WireHost host, int bufferBytes, SetupSocket socket) {
        super(host, "ceph-stream");
        this.socket = socket;
        this.bufferBytes = bufferBytes;
        this.input = new Input(host.options().get(Option.WINDOW), review);
        this.output = new Output(bufferBytes, review);
        this.reason = closedHere();
    }

    /**
     * Takes over the socket and starts the handshake. Call it on the socket's loop. {@link #opened} gets the outcome in
     * every case.
     *
     * @param joined whether this stream was added to the owner tree; if not, it fails at once
     */
    void start(boolean joined, boolean client, long deadlineNs) {
        if (!joined) {
            opened.completeExceptionally(reason);
            return;
        }
        whenClosed(this::report);
        try {
            socket.giveTo(this);
            onLoop(() -> {
                deadline.at(deadlineNs);
                new RecordExchange(this, client).start();
            });
        } catch (WireException e) {
            onLoop(() -> end(e.whileOpening("the stream to " + peer() + " could not start")));
        }
    }

    String peer() {
        return Text.address(socket.remoteAddress());
    }

    Transport transport() {
        return new Transport(Transport.Kind.RDMA, port, Optional.empty());
    }

    boolean hasEnded() {
        return state == State.ENDED;
    }

    boolean lostData() {
        return lostData;
    }

    /** Refuses further reads and writes. Any thread may call this. */
    void shut() {
        output.shut(closedHere());
        input.shut(closedHere());
    }

    /** Ends the stream without sending what remains. Any thread may call this. */
    void abort() {
        abortWanted = true;
        shut();
        onLoop(() -> end(closedHere()));
    }

    /** Creates the queue pair, with its receives posted. */
    WireQueuePair openQueuePair() throws WireException, HawserException {
        DevicePort chosen = DevicePort.find(this, socket.localAddress().getAddress(), host().options());
        if (chosen.isIwarp() || chosen.mtu() < HandshakeRecord.MTU) {
            throw new HawserException.RdmaUnavailable(
                    chosen + " is not RoCE or InfiniBand with an MTU of at least " + HandshakeRecord.MTU, null);
        }
        port = chosen.toString();
        transfers = new Transfers(this, chosen);
        transfers.open();
        return transfers.queuePair();
    }

    void open() {
        if (state != State.HANDSHAKE) {
            return;
        }
        state = State.OPEN;
        deadline.cancel();
        countOpening();
        reviewSoon();
        opened.complete(this);
    }

    void reviewSoon() {
        review.run();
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
    protected void evict(String why) {
        end(new HawserException.Closed("the stream to " + peer() + " " + why, null));
    }

    void lose(String why) {
        end(lost(why));
    }

    /** Ends the stream. If it is already parting or has ended, the earlier cause is kept. */
    void end(HawserException cause) {
        if (state == State.ENDED) {
            return;
        }
        reason = state == State.PARTING ? reason : cause;
        state = State.ENDED;
        deadline.cancel();
        output.shut(reason);
        // Deferred, because the caller may be in the middle of a call to the queue pair.
        host().execute(() -> {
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
            deadline.after(host().nanos(Option.CLOSE_TIMEOUT));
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
        end(Waits.internal("the stream to " + peer(), error));
    }

    @Override
    protected String state() {
        return state.name().toLowerCase(Locale.ROOT);
    }

    @Override
    protected String detail() {
        return Text.address(socket.localAddress()) + " to " + peer();
    }

    private void onLoop(Runnable step) {
        host().execute(() -> {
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
            deadline.noLaterThan(nowNs() + withinNs);
        }
    }

    private void onDeadline() {
        Option<Duration> limit = state == State.HANDSHAKE ? Option.HANDSHAKE_TIMEOUT : Option.CLOSE_TIMEOUT;
        end(new HawserException.Timeout(
                peer()
                        + (state == State.HANDSHAKE
                                ? " did not finish Ceph's handshake"
                                : " did not take all that was written, and the close,")
                        + " within the " + limit + " of " + Text.time(host().nanos(limit)),
                null));
    }

    private void report() {
        boolean peerClosed = transfers != null && transfers.hasPeerClosed();
        input.end(peerClosed ? null : reason);
        boolean neverOpened = opened.completeExceptionally(reason);
        countEnd(!neverOpened);
        Waits.settle(closed, (orderly || peerClosed) && !lostData ? null : reason);
    }

    private HawserException closedHere() {
        return new HawserException.Closed("the stream to " + peer() + " is closed", null);
    }

    private HawserException lost(String why) {
        return new HawserException.Lost("the stream to " + peer() + " was lost: " + why, null);
    }
}
