package dev.hawser.internal.connection;

import dev.hawser.Connection;
import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Transport;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.loop.ErrorLog;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.owner.Evictable;
import dev.hawser.internal.owner.Held;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.path.Landing;
import dev.hawser.internal.path.TcpPath;
import dev.hawser.internal.remote.RemoteMemory;
import dev.hawser.internal.report.Counters;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.stream.StreamContext;
import dev.hawser.internal.stream.Streams;
import dev.hawser.internal.text.Units;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Service;
import dev.hawser.internal.wire.Violation;
import java.lang.System.Logger.Level;
import java.lang.foreign.MemorySegment;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A connection's lifecycle. It outlives its paths, and there is one way out of it: whatever ends it calls {@link #end},
 * and the teardown follows at the end of the turn, so that no frame or handler is in progress by then.
 */
public final class Link extends Owner implements Evictable {
    /** Told once how the handshake ended, on the connection's loop. */
    public interface Opening {
        void opened(Link link);

        /** Everything has been released by now. */
        void failed(HawserException error);
    }

    /** The peer has confirmed everything by then. This wait only keeps a reset from overtaking the last frame. */
    private static final long PARTING_NS = 1_000_000_000;

    /** What is left of that wait once the socket has ended: time for the device to send the last frame. */
    private static final long LAST_FRAME_NS = 5_000_000;

    private final Site site;
    private final Terms terms;
    private final String peer;
    private final Opening opening;
    private final long handshakeDeadlineNs;
    private final Counters counters;
    private final Signal flush = new Signal(loop(), this::flush);
    private final Signal teardown = signal(this::tearDown);
    private final Timer deadline = timer(this::onDeadline);
    private final Streams streams;
    private final Carriers carriers;
    private final Liveness liveness;
    private final Routing routing;
    private final RemoteSide remote;
    private final ConnectionHandle handle;
    private final CompletableFuture<Void> closed = new CompletableFuture<>();
    private volatile LinkState state = LinkState.UPGRADING;

    private @Nullable Ending ending;
    private @Nullable HawserException outcome;
    private volatile @Nullable HawserException abortWanted;
    private volatile boolean lostData;
    private boolean opened;

    /** Whether its close-timeout counts from the last progress. An owner's close must end on time, so there it does not. */
    private boolean patient;

    private long confirmedBytes;
    private boolean tornDown;

    /** Any thread may create one. It does nothing until it has been adopted and {@linkplain #start started}. */
    public Link(Site site, Terms terms, long handshakeDeadlineNs, Opening opening) {
        super(site.loop(), "connection");
        this.site = site;
        this.terms = terms;
        this.peer = terms.peerAddress();
        this.opening = opening;
        this.handshakeDeadlineNs = handshakeDeadlineNs;
        this.counters = new Counters(site.counters());

        StreamContext context = new StreamContext(
                this,
                site.pool(),
                site.paused(),
                flush,
                this::abort,
                counters,
                peer,
                terms.options(),
                terms.peer().maxMessageSize(),
                terms.peer().window());
        this.streams =
                new Streams(context, () -> RemoteMemory.serviceContext(context), terms.streams(), this::onViolation);
        this.carriers = new Carriers(streams);
        this.liveness = new Liveness(this, terms, carriers, streams);
        this.routing = new Routing(this, site, terms, carriers, liveness, counters);
        this.remote = new RemoteSide(this, site, context, streams, routing::berths);
        this.handle = new ConnectionHandle(this, terms, streams, counters);
    }

    /** Takes over the socket from its owner, on that owner's loop, and goes on with the handshake on its own. */
    public void start(Held<StreamSocket> socket) {
        whenClosed(this::report);
        try {
            if (!takeOver(socket, this::upgrade)) {
                throw Held.socketGone();
            }
        } catch (FabricException e) {
            loop().execute(() -> couldNotStart(e));
        }
    }

    /** Like {@link #start}, for a socket that replaces the present one. If that fails, its owner keeps it. */
    public void resume(Held<StreamSocket> socket, Terms later) {
        try {
            var _ = takeOver(socket, own -> routing.resume(own, later));
        } catch (FabricException e) {
            loop().execute(() -> guarded(() -> routing.resumeFailed(e)));
        }
    }

    /** Names what a client does, on the loop, when its socket has gone and the connection lives on. */
    public void onSocketLost(Runnable action) {
        routing.onSocketLost(action);
    }

    /** Returns the TCP path if what is sent on it now will never have to be sent again. */
    public Optional<TcpPath> onlyPath() {
        return state == LinkState.OPEN ? routing.onlyPath() : Optional.empty();
    }

    /** Has the present socket's large frames read into {@code landing}. */
    public void landIn(Landing landing) {
        carriers.tcp().ifPresent(tcp -> ((TcpPath) tcp.path()).landIn(landing));
    }

    public Terms terms() {
        return terms;
    }

    /** From any thread: there is reason to think that the peer has forgotten this connection, so ask it now. */
    public void checkPeer() {
        loop().execute(() -> {
            if (isCarrying()) {
                carriers.up().forEach(Carrier::ping);
                liveness.active();
            }
        });
    }

    /** Returns whether any message has crossed, in either direction. Any thread may ask. */
    public boolean carriedMessages() {
        return counters.get(Counter.MESSAGES_RECEIVED) > 0 || streams.confirmedBytes() > 0;
    }

    /** Returns why it ended, in good order or not, once it has closed. */
    public HawserException endReason() {
        return outcome != null ? outcome : Objects.requireNonNull(ending).reason();
    }

    public Connection handle() {
        return handle;
    }

    @Override
    public AutoCloseable item() {
        return handle;
    }

    /** Ends the connection now, on its loop. */
    public void abort(HawserException reason) {
        end(Ending.failure(
                reason,
                Control.Cause.ABORTED,
                reason.getCause() == null ? "its application or node did so" : "its application failed"));
    }

    @Override
    public void evict(String why) {
        abort(new HawserException.Closed("the connection to " + peer + " " + why, null));
    }

    /** Like {@link #abort}, from any thread. An owner's close that reaches the loop first aborts as well. */
    public void abortSoon(HawserException reason) {
        abortWanted = reason;
        loop().execute(() -> abort(reason));
    }

    /** Aborts after a delay, on its loop. An owner's close that comes first aborts at once. */
    public void abortAfter(long delayNs) {
        abortWanted = closedHere();
        timer(handle::abort).after(delayNs);
    }

    RemoteSide remote() {
        return remote;
    }

    Transport transport() {
        return routing.transport();
    }

    CompletableFuture<Void> closedFuture() {
        return closed;
    }

    /**
     * Returns, once it has closed, the failure that left messages unconfirmed, if there was one. A peer's close in good
     * order is no failure: its application wanted no more, and would have dropped them on arrival.
     */
    public @Nullable HawserException failureThatLostData() {
        return lostData && !Objects.requireNonNull(ending).orderly() ? outcome : null;
    }

    /** Ends it now, for an owner whose own close-timeout is over, and reports what is lost. */
    public void giveUp(long timeoutNs) {
        if (isCarrying() && !streams.isConfirmed()) {
            patient = false;
            onCloseTimeout(timeoutNs);
        } else {
            abort(closedHere());
        }
    }

    /** Returns whether it ended with messages that the peer had not confirmed. */
    boolean lostData() {
        return lostData;
    }

    HawserException closedHere() {
        return new HawserException.Closed("the connection to " + peer + " is closed", null);
    }

    public boolean isCarrying() {
        return state == LinkState.OPEN || state == LinkState.DRAINING;
    }

    boolean isUpgrading() {
        return state == LinkState.UPGRADING;
    }

    boolean isParting() {
        return state == LinkState.PARTING;
    }

    void partSoon() {
        deadline.noLaterThan(loop().nowNs() + LAST_FRAME_NS);
    }

    boolean takesPaths() {
        return state == LinkState.UPGRADING ? terms.rdmaRuledOut().isEmpty() : terms.failover() && isCarrying();
    }

    long upgradeTimeoutNs() {
        long timeoutNs = terms.options().get(Option.UPGRADE_TIMEOUT).toNanos();
        return isUpgrading() ? Math.min(timeoutNs, (handshakeDeadlineNs - loop().nowNs()) / 2) : timeoutNs;
    }

    /** Returns how long a step of a path's set-up may take in all. It leaves a handshake the time to fall back, or to say why not. */
    long setupTimeoutNs() {
        return isUpgrading()
                ? (handshakeDeadlineNs - loop().nowNs()) / 16 * (terms.rdmaRequired() ? 15 : 12)
                : Math.max(terms.options().get(Option.HANDSHAKE_TIMEOUT).toNanos(), upgradeTimeoutNs());
    }

    void flushSoon() {
        flush.raiseOnLoop();
    }

    void controlDue() {
        carriers.controlDue();
        flushSoon();
    }

    void onTraffic() {
        liveness.active();
    }

    void onData(Carrier via, MemorySegment frame, long at, long lead) throws Violation {
        if (admitsStream(via, lead)) {
            counters.addFrameReceived(via.isRdma(), Frames.length(lead));
            if (state == LinkState.OPEN) {
                via.openShortcut(streams);
            }
            streams.onData(frame, at, lead);
        }
    }

    void onStatus(Carrier via, MemorySegment frame, long at, long lead) throws Violation {
        if (!admitsStream(via, lead)) {
            return;
        }
        if (Frames.type(lead) == Frames.GRANT) {
            streams.onGrant(frame, at, lead);
        } else {
            streams.onAsk(frame, at, lead);
        }
        liveness.activeIfBusy();
    }

    private boolean admitsStream(Carrier via, long lead) throws Violation {
        if ((!via.up || state != LinkState.OPEN) && !admitsStreams(via)) {
            return false;
        }
        if (Frames.streamOf(Frames.log(lead)) == Service.STREAM) {
            var _ = remote.makeOnce();
        }
        return true;
    }

    void onControl(Carrier via, Control control) throws Violation {
        if (state == LinkState.ENDED) {
            return;
        }
        switch (control) {
            case Control.AboutPath about -> routing.onControl(via, about);
            case Control.Close close -> onClose(via, close);
            case Control.Ready _ -> routing.onReady(via);
            case Control.Hello _, Control.Proof _ -> throw new Violation("it said hello twice");
        }
    }

    void onViolation(Violation violation) {
        end(Ending.violation(peer, String.valueOf(violation.getMessage())));
    }

    void lose(String why) {
        end(Ending.lost(peer, why));
    }

    /** Closes gracefully, whether the application or an owner asks for it. */
    @Override
    protected void stop() {
        HawserException aborted = abortWanted;
        if (aborted != null) {
            abort(aborted);
        } else if (state == LinkState.UPGRADING) {
            abort(new HawserException.Closed("the connection to " + peer + " was closed during its handshake", null));
        } else if (state == LinkState.OPEN) {
            state = state.moveTo(LinkState.DRAINING);
            carriers.closeShortcuts();
            deadline.after(closeTimeoutNs());
            streams.shut(closedHere());
            confirmedBytes = streams.confirmedBytes();
            drain();
            flushSoon();
        }
    }

    /** Closes for the application. */
    public void closePatiently() {
        if (isOpen()) {
            patient = true;
            close();
        }
    }

    @Override
    protected void closedAgain() {
        patient = false;
    }

    private long closeTimeoutNs() {
        return terms.options().get(Option.CLOSE_TIMEOUT).toNanos();
    }

    @Override
    protected boolean settled() {
        return tornDown;
    }

    @Override
    protected void crashed(Throwable error) {
        loop().errors().report("internal error, which ends its connection", error);
        abort(Failures.internal("the connection to " + peer, error));
    }

    @Override
    protected String state() {
        return state.name().toLowerCase(Locale.ROOT);
    }

    @Override
    protected String detail() {
        return terms.addresses() + " over " + transport() + (isCarrying() ? streams.stalls() : "");
    }

    private boolean takeOver(Held<StreamSocket> socket, Consumer<Held<StreamSocket>> next) throws FabricException {
        Held<StreamSocket> own = socket.passTo(this);
        if (own != null) {
            loop().execute(() -> guarded(() -> next.accept(own)));
        }
        return own != null;
    }

    private void upgrade(Held<StreamSocket> socket) {
        if (isUpgrading()) {
            deadline.at(handshakeDeadlineNs);
            try {
                routing.start(socket);
            } catch (FabricException e) {
                couldNotStart(e);
            }
        }
    }

    private void couldNotStart(FabricException error) {
        abort(Failures.opening("the connection to " + peer + " could not start", error));
    }

    private boolean admitsStreams(Carrier via) throws Violation {
        if (state != LinkState.ENDED) {
            routing.onTraffic(via);
        }
        if (isUpgrading() || (isCarrying() && !via.up)) {
            throw new Violation("it sent data before the transport was agreed");
        }
        if (state == LinkState.DRAINING) {
            flushSoon();
        }
        return isCarrying();
    }

    void open() {
        state = state.moveTo(LinkState.OPEN);
        opened = true;
        deadline.cancel();
        liveness.active();
        counters.addOpening();
        ErrorLog.LOG.log(Level.DEBUG, () -> "connected " + detail());
        note("connected", "");
        opening.opened(this);
    }

    private void flush() {
        if (state == LinkState.ENDED) {
            return;
        }
        try {
            if (state == LinkState.DRAINING) {
                drain();
            }
            boolean more = carriers.flush(isCarrying());
            if (more) {
                flushSoon();
            }
            liveness.activeIfBusy();
            streams.setShortcut(
                    !more && state == LinkState.OPEN && liveness.isTicking() ? carriers.soleQueuePair() : null);
        } catch (Throwable e) {
            crash(e);
        }
    }

    private void drain() {
        if (patient && confirmedBytes != streams.confirmedBytes()) {
            confirmedBytes = streams.confirmedBytes();
            deadline.after(closeTimeoutNs());
        }
        streams.requestAcks();
        if (streams.isConfirmed()) {
            state = state.moveTo(LinkState.PARTING);
            deadline.noLaterThan(loop().nowNs() + PARTING_NS);
            sayFarewell(Control.Cause.DONE, "");
            carriers.flush(false);
        }
    }

    private void sayFarewell(Control.Cause cause, String words) {
        Control.Close close = new Control.Close(cause, words, streams.receipts());
        carriers.up().forEach(carrier -> carrier.send(close));
    }

    private void onClose(Carrier via, Control.Close close) throws Violation {
        if (via.rail != null || close.cause() == Control.Cause.DONE) {
            routing.onTraffic(via);
        }
        if (close.cause() == Control.Cause.DONE && (isUpgrading() || (isCarrying() && !streams.isWhole()))) {
            throw new Violation(
                    "it claimed a clean close in the middle of a " + (isUpgrading() ? "handshake" : "message"));
        }
        for (Control.Receipt receipt : close.receipts()) {
            streams.onReceipt(receipt);
        }
        Ending how = Ending.closedByPeer(peer, close);
        if (via.rail == null && !how.orderly() && transport().rdma()) {
            // A turn reads sockets first. What came over RDMA before the abort is still in the completion queue.
            loop().execute(() -> end(how));
        } else {
            end(how);
        }
    }

    private void onDeadline() {
        switch (state) {
            case UPGRADING ->
                end(Ending.failure(
                        new HawserException.Timeout(
                                "the handshake with " + peer + " did not finish within the handshake-timeout of "
                                        + Units.time(terms.options()
                                                .get(Option.HANDSHAKE_TIMEOUT)
                                                .toNanos()),
                                null),
                        Control.Cause.ABORTED,
                        "its handshake timed out"));
            case DRAINING -> onCloseTimeout(closeTimeoutNs());
            case PARTING -> end(Ending.closedHere(closedHere()));
            case OPEN, ENDED -> {}
        }
    }

    private void onCloseTimeout(long timeoutNs) {
        String stalls = streams.stalls();
        String loss = peer
                + (patient ? " confirmed nothing more for" : " did not confirm everything that was sent within")
                + " the close-timeout of " + Units.time(timeoutNs) + ", so " + streams.unconfirmedMessages()
                + " messages may be lost" + (stalls.isEmpty() ? "; it is frozen or unreachable" : stalls);
        if (!patient) {
            loop().errors().warn("lost at close", loss);
        }
        end(Ending.failure(
                new HawserException.Timeout(loss, null),
                Control.Cause.ABORTED,
                "its close timed out with messages unconfirmed"));
    }

    /** The first cause wins. Once the peer has confirmed everything, nothing can spoil the close. */
    void end(Ending how) {
        if (state != LinkState.ENDED) {
            ending = state == LinkState.PARTING ? Ending.closedHere(closedHere()) : how;
            state = state.moveTo(LinkState.ENDED);
            carriers.closeShortcuts();
            teardown.raiseOnLoop();
        }
    }

    private void tearDown() {
        Ending how = Objects.requireNonNull(ending);
        outcome = how.reason();
        try {
            lostData = !streams.end(how.reason(), how.cleanInput());
            if (how.orderly()) {
                outcome = lostData
                        ? new HawserException.Closed(
                                peer + " closed the connection before it had confirmed everything that was sent to it",
                                null)
                        : null;
            }
            if (how.farewell() != null) {
                sayFarewell(how.farewell(), how.words());
                carriers.flush(false);
            }
        } finally {
            tornDown = true;
            close();
            advance();
        }
    }

    private void report() {
        site.onIdle().run();
        counters.addEnd(opened, closingNs());
        note(opened ? "ended" : "handshake-failed", outcome == null ? "" : String.valueOf(outcome.getMessage()));
        ErrorLog.LOG.log(
                Level.DEBUG,
                () -> "ended " + detail() + ": " + (outcome == null ? "in good order" : outcome.getMessage()));
        if (opened) {
            Failures.settle(closed, outcome);
        } else {
            opening.failed(Objects.requireNonNullElseGet(outcome, this::closedHere));
        }
    }
}
