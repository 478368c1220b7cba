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
import dev.hawser.internal.owner.HandleOwner;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.path.FrameAllocator;
import dev.hawser.internal.path.ShmPath;
import dev.hawser.internal.path.TcpPath;
import dev.hawser.internal.report.Counters;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.stream.StreamContext;
import dev.hawser.internal.stream.Streams;
import dev.hawser.internal.text.Units;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.Violation;
import java.lang.System.Logger.Level;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A connection's lifecycle. A connection outlives its individual paths. Whatever ends it calls {@link #end}, and the
 * teardown follows at the end of the turn, when no frame or handler is in progress.
 */
public final class ConnectionState extends Owner implements Evictable {
    /** Receives the outcome of the handshake: exactly one call, on the connection's loop. */
    public interface Opening {
        void opened(ConnectionState connection);

        /** Called after the connection has released everything. */
        void failed(HawserException error);
    }

    /**
     * How long to wait for the peer's CLOSE. The peer has already confirmed all data, so the wait only keeps a reset
     * from overtaking this end's CLOSE.
     */
    private static final long PEER_CLOSE_NS = 1_000_000_000;

    /** The limit on that wait once the socket has ended: enough for the device to send this end's CLOSE. */
    private static final long LAST_FRAME_NS = 5_000_000;

    private final LoopResources resources;
    private final Negotiated negotiated;
    private final String peer;
    private final Opening opening;
    private final long handshakeDeadlineNs;
    private final Counters counters;
    private final Signal flush = new Signal(loop(), this::flush);
    private final Signal teardown = signal(this::tearDown);
    private final Timer deadline = timer(this::onDeadline);
    private final Streams streams;
    private final Paths paths;
    private final Liveness liveness;
    private final PathPolicy policy;
    private final LazyRemoteMemory remote;
    private final ConnectionHandle handle;
    private final CompletableFuture<Void> closed = new CompletableFuture<>();
    private volatile ConnectionPhase phase = ConnectionPhase.UPGRADING;

    private @Nullable Ending ending;

    /** Set at the teardown, unless the connection has ended well. */
    private @Nullable HawserException failure;

    private volatile @Nullable HawserException pendingAbort;
    private volatile boolean lostData;
    private boolean opened;

    /** Whether the application will never get this connection, so that none of its calls can run. */
    private volatile boolean unseen;

    /**
     * Whether the close-timeout restarts each time the peer confirms more bytes. It does when the application closes
     * the connection, but not when an owner does, since an owner's close must end on time.
     */
    private boolean timeoutFollowsProgress;

    private long progress;
    private boolean tornDown;

    /** Any thread may create one. It does nothing until it has been adopted and {@linkplain #start started}. */
    public ConnectionState(LoopResources resources, Negotiated negotiated, long handshakeDeadlineNs, Opening opening) {
        super(resources.loop(), "connection");
        this.resources = resources;
        this.negotiated = negotiated;
        this.peer = negotiated.peerAddress();
        this.opening = opening;
        this.handshakeDeadlineNs = handshakeDeadlineNs;
        this.counters = new Counters(resources.counters());

        StreamContext context = new StreamContext(
                this,
                resources.pool(),
                resources.pausedHandlers(),
                flush,
                this::abort,
                counters,
                peer,
                negotiated.streamOptions(),
                negotiated.peer().maxMessageSize(),
                negotiated.peer().window());
        this.streams = new Streams(context, negotiated.streams(), this::onViolation);
        this.paths = new Paths(loop(), streams, flush, negotiated.rdmaRequired());
        this.liveness = new Liveness(this, negotiated, paths, streams, this::lose, this::onTick);
        this.policy = new PathPolicy(this, resources, paths, liveness);
        this.remote = new LazyRemoteMemory(this, resources, context, policy::railEndpoints);
        this.handle = new ConnectionHandle(this);
    }

    /**
     * Takes the socket from its present owner, and continues the handshake on this connection's loop. Call it on the
     * loop of the socket's owner.
     */
    public void start(HandleOwner<StreamSocket> socket) {
        whenClosed(this::report);
        try {
            if (!takeOver(socket, this::upgrade)) {
                throw HandleOwner.socketGone();
            }
        } catch (FabricException e) {
            loop().execute(() -> couldNotStart(e));
        }
    }

    /**
     * Like {@link #start}, for a socket that replaces the present one. If the takeover fails, the socket stays with its
     * old owner.
     */
    public void resume(HandleOwner<StreamSocket> socket, Negotiated later) {
        try {
            var _ = takeOver(socket, own -> policy.resume(own, later));
        } catch (FabricException e) {
            loop().execute(() -> guarded(() -> policy.resumeFailed(e)));
        }
    }

    /** Sets the action that a client runs, on the loop, when the socket is lost but the connection survives. */
    public void onSocketLost(Runnable action) {
        policy.onSocketLost(action);
    }

    /** Returns the TCP path if what is sent on it now will never have to be sent again. */
    public Optional<TcpPath> onlyPath() {
        return phase == ConnectionPhase.OPEN ? policy.onlyPath() : Optional.empty();
    }

    /** Makes the present socket read large frames into memory from {@code allocator}. */
    public void readLargeFramesInto(FrameAllocator allocator) {
        paths.tcp().ifPresent(tcp -> ((TcpPath) tcp.path()).readLargeFramesInto(allocator));
    }

    public Negotiated negotiated() {
        return negotiated;
    }

    /** Pings the peer now, because it may have lost this connection. Any thread may call it. */
    public void checkPeer() {
        loop().execute(() -> {
            if (phase.carriesData()) {
                paths.up().forEach(PathState::ping);
                liveness.active();
            }
        });
    }

    /** Returns whether any message has crossed, in either direction. Any thread may ask. */
    public boolean carriedMessages() {
        return counters.get(Counter.MESSAGES_RECEIVED) > 0 || streams.progress() > 0;
    }

    /** Returns why the connection ended, whether cleanly or not. Call it only after the connection has closed. */
    public HawserException endReason() {
        return failure != null ? failure : Objects.requireNonNull(ending).reason();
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

    /** Like {@link #abort}, from any thread. If an owner's close reaches the loop first, that close aborts too. */
    public void abortSoon(HawserException reason) {
        pendingAbort = reason;
        loop().execute(() -> abort(reason));
    }

    /** Aborts a connection that the application has not been given. Any thread may call it. */
    public void abortUnseen() {
        unseen = true;
        handle.abort();
    }

    /** Hands over no more requests, and completes on the loop when those that were taken have their answers. Any thread may call it, but no handler. */
    public CompletableFuture<Void> finishRequests() {
        if (loop().inLoop()) {
            return streams.refuseRequests();
        }
        CompletableFuture<Void> done = new CompletableFuture<>();
        if (!loop().execute(() -> guarded(() -> Failures.forward(streams.refuseRequests(), done)))) {
            Failures.settle(done, null);
        }
        return done;
    }

    /** Closes once the requests that were taken have their answers, or when the time has passed. Any thread may call it. */
    void drainRequests(long timeoutNs) {
        loop().execute(() -> guarded(() -> {
            if (phase == ConnectionPhase.OPEN) {
                deadline.noLaterThan(Timer.deadline(loop().nowNs(), timeoutNs));
                var _ = finishRequests().thenRun(this::close);
            }
        }));
    }

    /** Aborts after a delay, or at once if an owner closes the connection sooner. Call it on the loop. */
    public void abortAfter(long delayNs) {
        pendingAbort = closedError();
        timer(handle::abort).after(delayNs);
    }

    Streams streams() {
        return streams;
    }

    Counters counters() {
        return counters;
    }

    long handshakeDeadlineNs() {
        return handshakeDeadlineNs;
    }

    LazyRemoteMemory remote() {
        return remote;
    }

    Transport transport() {
        return policy.transport();
    }

    CompletableFuture<Void> closedFuture() {
        return closed;
    }

    /**
     * Returns the failure that left messages unconfirmed, or null. Call it after the connection has closed. A clean
     * close by the peer is not a failure: its application wanted no more messages, and would have dropped them.
     */
    public @Nullable HawserException failureThatLostData() {
        return lostData && !Objects.requireNonNull(ending).orderly() ? failure : null;
    }

    /** Ends the connection now, because its owner's close-timeout has expired, and reports any unconfirmed messages. */
    public void giveUp(long timeoutNs) {
        if (phase.carriesData() && !streams.isConfirmed()) {
            timeoutFollowsProgress = false;
            onCloseTimeout(timeoutNs);
        } else {
            abort(closedError());
        }
    }

    /** Returns whether the connection ended with messages that the peer had not confirmed. */
    boolean lostData() {
        return lostData;
    }

    HawserException closedError() {
        return new HawserException.Closed("the connection to " + peer + " is closed", null);
    }

    /** Any thread may ask. */
    public ConnectionPhase phase() {
        return phase;
    }

    void shortenCloseWait() {
        deadline.noLaterThan(loop().nowNs() + LAST_FRAME_NS);
    }

    void flushSoon() {
        flush.raiseOnLoop();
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
        HawserException aborted = pendingAbort;
        if (aborted != null) {
            abort(aborted);
        } else if (phase == ConnectionPhase.UPGRADING) {
            abort(new HawserException.Closed("the connection to " + peer + " was closed during its handshake", null));
        } else if (phase == ConnectionPhase.OPEN) {
            phase = phase.moveTo(ConnectionPhase.DRAINING);
            paths.closeShortcuts();
            deadline.after(closeTimeoutNs());
            streams.shut(closedError());
            var _ = streams.refuseRequests();
            progress = streams.progress();
            drain();
            flushSoon();
        }
    }

    /** Closes at the application's request, so the close-timeout restarts whenever the peer confirms more. */
    public void closeForApplication() {
        if (isOpen()) {
            timeoutFollowsProgress = true;
            close();
        }
    }

    @Override
    protected void closedAgain() {
        timeoutFollowsProgress = false;
    }

    private long closeTimeoutNs() {
        return negotiated.options().get(Option.CLOSE_TIMEOUT).toNanos();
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
        return phase.name().toLowerCase(Locale.ROOT);
    }

    @Override
    protected String detail() {
        return negotiated.addresses() + " over " + transport() + (phase.carriesData() ? streams.stalls() : "");
    }

    private boolean takeOver(HandleOwner<StreamSocket> socket, Consumer<HandleOwner<StreamSocket>> next)
            throws FabricException {
        HandleOwner<StreamSocket> own = socket.passTo(this);
        if (own != null) {
            loop().execute(() -> guarded(() -> next.accept(own)));
        }
        return own != null;
    }

    private void upgrade(HandleOwner<StreamSocket> socket) {
        if (phase == ConnectionPhase.UPGRADING) {
            deadline.at(handshakeDeadlineNs);
            try {
                policy.start(socket);
            } catch (FabricException e) {
                couldNotStart(e);
            }
        }
    }

    private void couldNotStart(FabricException error) {
        abort(Failures.opening("the connection to " + peer + " could not start", error));
    }

    void open() {
        phase = phase.moveTo(ConnectionPhase.OPEN);
        opened = true;
        deadline.cancel();
        liveness.active();
        counters.addOpening();
        ErrorLog.LOG.log(Level.DEBUG, () -> "connected " + detail());
        note("connected", "");
        opening.opened(this);
    }

    private void flush() {
        if (phase == ConnectionPhase.ENDED) {
            return;
        }
        try {
            if (phase == ConnectionPhase.DRAINING) {
                drain();
            }
            boolean more = paths.flush(phase.carriesData());
            if (more) {
                flushSoon();
            }
            if (paths.awaitsRdma() && streams.isStalled()) {
                policy.wake();
            }
            liveness.activeIfBusy();
            streams.setSendShortcut(
                    !more && phase == ConnectionPhase.OPEN && liveness.isTicking() ? paths.solePolledPath() : null);
        } catch (Throwable e) {
            crash(e);
        }
    }

    private void onTick(long nowNs) {
        policy.tick(nowNs);
    }

    private void drain() {
        if (timeoutFollowsProgress && progress != streams.progress()) {
            progress = streams.progress();
            deadline.after(closeTimeoutNs());
        }
        streams.requestAcks();
        if (streams.isConfirmed()) {
            phase = phase.moveTo(ConnectionPhase.CLOSE_SENT);
            deadline.noLaterThan(loop().nowNs() + PEER_CLOSE_NS);
            sendClose(Control.Cause.DONE, "");
            paths.flush(false);
        }
    }

    private void sendClose(Control.Cause cause, String text) {
        Control.Close close = new Control.Close(
                cause, text, streams.receipts(), cause == Control.Cause.DONE ? streams.answeredAll() : unseen);
        paths.up().forEach(pathState -> pathState.send(close));
    }

    void onClose(PathState via, Control.Close close) throws Violation {
        // What the peer put in the ring before this frame comes first. That may include the same CLOSE.
        paths.shm().ifPresent(ShmPath::readWaiting);
        if (phase == ConnectionPhase.ENDED) {
            return;
        }
        if (close.cause() == Control.Cause.DONE
                && (phase == ConnectionPhase.UPGRADING || (phase.carriesData() && !streams.isWhole()))) {
            throw new Violation("it claimed a clean close in the middle of a "
                    + (phase == ConnectionPhase.UPGRADING ? "handshake" : "message"));
        }
        for (Control.Receipt receipt : close.receipts()) {
            streams.onReceipt(receipt);
        }
        if (close.answeredAll()) {
            streams.onPeerAnsweredAll();
        }
        Ending how = Ending.closedByPeer(peer, close);
        if (via.transport() == Transport.Kind.TCP
                && !how.orderly()
                && transport().rdma()) {
            // A turn reads sockets first, so frames sent over RDMA before the abort may still be in the completion
            // queue. Defer the end until they have been delivered.
            loop().execute(() -> end(how));
        } else {
            end(how);
        }
    }

    private void onDeadline() {
        switch (phase) {
            case UPGRADING ->
                end(Ending.failure(
                        new HawserException.Timeout(
                                "the handshake with " + peer + " did not finish within the handshake-timeout of "
                                        + Units.time(negotiated
                                                .options()
                                                .get(Option.HANDSHAKE_TIMEOUT)
                                                .toNanos()),
                                null),
                        Control.Cause.ABORTED,
                        "its handshake timed out"));
            case DRAINING -> onCloseTimeout(closeTimeoutNs());
            case CLOSE_SENT -> end(Ending.closedHere(closedError()));
            case OPEN -> close();
            case ENDED -> {}
        }
    }

    private void onCloseTimeout(long timeoutNs) {
        String stalls = streams.stalls();
        String loss = peer
                + (timeoutFollowsProgress
                        ? " confirmed nothing more for"
                        : " did not confirm everything that was sent within")
                + " the close-timeout of " + Units.time(timeoutNs) + ", so " + streams.unconfirmedMessages()
                + " messages may be lost" + (stalls.isEmpty() ? "; it is frozen or unreachable" : stalls);
        if (!timeoutFollowsProgress) {
            loop().errors().warn("lost at close", loss);
        }
        end(Ending.failure(
                new HawserException.Timeout(loss, null),
                Control.Cause.ABORTED,
                "its close timed out with messages unconfirmed"));
    }

    /**
     * Ends the connection, and schedules the teardown. Only the first call counts. In {@code CLOSE_SENT} the peer has
     * confirmed everything, so the close is clean whatever {@code how} says.
     */
    void end(Ending how) {
        assert loop().inLoop();
        if (phase != ConnectionPhase.ENDED) {
            ending = phase == ConnectionPhase.CLOSE_SENT ? Ending.closedHere(closedError()) : how;
            phase = phase.moveTo(ConnectionPhase.ENDED);
            paths.closeShortcuts();
            teardown.raiseOnLoop();
        }
    }

    private void tearDown() {
        Ending how = Objects.requireNonNull(ending);
        failure = how.reason();
        try {
            lostData = !streams.end(how.reason(), how.cleanInput());
            if (how.orderly()) {
                failure = lostData
                        ? new HawserException.Closed(
                                peer + " closed the connection before it had confirmed everything that was sent to it",
                                null)
                        : null;
            }
            if (how.causeToSend() != null) {
                sendClose(how.causeToSend(), how.textToSend());
                paths.flush(false);
            }
        } finally {
            tornDown = true;
            // close() starts the owner's close if nothing has yet. advance() resumes one that waited for settled().
            close();
            advance();
        }
    }

    private void report() {
        policy.leaveCrowd();
        resources.trimLater();
        counters.addEnd(opened, closingNs());
        note(opened ? "ended" : "handshake-failed", failure == null ? "" : String.valueOf(failure.getMessage()));
        ErrorLog.LOG.log(
                Level.DEBUG,
                () -> "ended " + detail() + ": " + (failure == null ? "in good order" : failure.getMessage()));
        if (opened) {
            Failures.settle(closed, failure);
        } else {
            opening.failed(Objects.requireNonNullElseGet(failure, this::closedError));
        }
    }
}
