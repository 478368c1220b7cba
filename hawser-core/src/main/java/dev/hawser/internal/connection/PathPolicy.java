package dev.hawser.internal.connection;

import dev.hawser.Counter;
import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Transport;
import dev.hawser.TransportMode;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.owner.HandleOwner;
import dev.hawser.internal.path.ShmPath;
import dev.hawser.internal.path.TcpPath;
import dev.hawser.internal.remote.ConnectionServices;
import dev.hawser.internal.report.Counters;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.Violation;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Decides which paths a connection has, and reacts when they come and go: the choice of shared memory, RDMA or TCP at the start, failover later, and the replacement of a lost TCP socket.
 */
final class PathPolicy {
    private final ConnectionState connection;
    private final LoopResources resources;
    private final Negotiated negotiated;
    private final Paths paths;
    private final Liveness liveness;
    private final Counters counters;
    private final List<PathConnector> rails = new ArrayList<>();
    private final Map<PathConnector, String> upgradeFailures = new LinkedHashMap<>();
    private final Parking parking;
    private Runnable onSocketLost = () -> {};
    private volatile Transport transport;
    /** Set while shared memory is being tried. */
    private @Nullable ShmConnector shm;

    /** Why a connection that might have shared memory does not, as an addition to its transport's description. */
    private String withoutShm = "";

    private int lastResumeAttempt;
    private boolean hadRdma;

    /** When a parked connection that requires RDMA first failed to get it back, for another cause than lack of room. */
    private long wakeFailingSinceNs = Long.MAX_VALUE;

    PathPolicy(ConnectionState connection, LoopResources resources, Paths paths, Liveness liveness) {
        this.connection = connection;
        this.resources = resources;
        this.negotiated = connection.negotiated();
        this.paths = paths;
        this.liveness = liveness;
        this.counters = connection.counters();
        this.transport =
                new Transport(Transport.Kind.TCP, negotiated.addresses(), Optional.of("the handshake is not over"));
        this.parking = new Parking(connection, paths, rails);
        for (int index = 0; index < negotiated.railCount(); index++) {
            rails.add(new PathConnector(connection, this, index, resources, paths));
        }
    }

    /** Any thread may ask. */
    Transport transport() {
        return transport;
    }

    /** With encryption there are none, since a remote key would open memory to the network. */
    List<ConnectionServices.RailEndpoint> railEndpoints() {
        return !transport.rdma() || negotiated.security().seals()
                ? List.of()
                : rails.stream()
                        .flatMap(connector -> connector.railEndpoint().stream())
                        .toList();
    }

    void onSocketLost(Runnable action) {
        onSocketLost = action;
    }

    void start(HandleOwner<StreamSocket> socket) throws FabricException {
        addSocket(socket, negotiated);
        if (negotiated.shmRuledOut().isEmpty()) {
            shm = connection.adopt(new ShmConnector(connection, this, resources, paths));
            shm.start();
        } else if (negotiated.shmRequired()) {
            onShmDown(negotiated.shmRuledOut().get());
        } else {
            tryRdma();
        }
    }

    void onControl(Control.AboutShm control) throws Violation {
        if (shm != null) {
            shm.onControl(control);
        } else if (!(control instanceof Control.ShmDown) || withoutShm.isEmpty()) {
            // Only the two ends' SHM_DOWNs can cross.
            throw new Violation("it sent " + control.getClass().getSimpleName() + " out of turn");
        }
    }

    void onShmUp(ShmPath path) {
        shm = null;
        connection.streams().writeInto(path.slabs());
        publishTransport("both ends are on one host, and share memory");
        connection.note("shm-up", "");
        connection.open();
    }

    /** Goes on to the other transports. {@code reason} is empty if there was no cause to try shared memory. */
    void onShmDown(String reason) {
        shm = null;
        if (negotiated.shmRequired()) {
            String why = CloseReasons.noShm(reason.isEmpty() ? "the client did not try it" : reason);
            connection.end(Ending.failure(
                    new HawserException.Refused(
                            "the connection to " + negotiated.peerAddress() + " failed: " + why, null),
                    Control.Cause.REFUSED,
                    why));
            return;
        }
        if (!reason.isEmpty()) {
            withoutShm = "; no shared memory, because " + reason;
            connection.note("no-shm", reason);
        }
        tryRdma();
    }

    /** Shared memory has nothing to fail over to: when it ends, the peer has gone. */
    void onShmLost(String cause) {
        paths.tcp().ifPresent(tcp -> ((TcpPath) tcp.path()).readWaiting());
        connection.lose(cause);
    }

    private void tryRdma() {
        Optional<String> ruledOut = negotiated.rdmaRuledOut();
        if (ruledOut.isPresent() && negotiated.own().link().isEmpty()) {
            fallBack(ruledOut.get());
        } else if (ruledOut.isPresent()) {
            if (negotiated.client()) {
                paths.sendControlFrame(new Control.Ready());
            }
        } else if (negotiated.client()) {
            rails.forEach(PathConnector::offer);
        }
    }

    /**
     * Returns the TCP path if no RDMA path has ever been up and none is being set up. Data sent on it then never has to
     * be sent again. If the socket fails, the connection is lost anyway. If an RDMA path comes up first, the peer has
     * read the set-up frames from this socket, and so all the data before them.
     *
     * <p>Returns nothing while control frames are waiting: one of them may be what tells the peer to expect data.
     */
    Optional<TcpPath> onlyPath() {
        PathState[] all = paths.all();
        return !hadRdma
                        && !negotiated.security().seals()
                        && all.length == 1
                        && !all[0].hasControl()
                        && all[0].path() instanceof TcpPath socket
                ? Optional.of(socket)
                : Optional.empty();
    }

    /**
     * Replaces the old socket with a new one. Closes the new one instead if the connection is not carrying data, if a
     * later resume attempt arrived first, or if there was never an RDMA path to keep the connection alive.
     */
    void resume(HandleOwner<StreamSocket> socket, Negotiated later) {
        if (!connection.phase().carriesData() || !hadRdma || later.resumeAttempt() - lastResumeAttempt <= 0) {
            socket.close();
            return;
        }
        lastResumeAttempt = later.resumeAttempt();
        paths.tcp().ifPresent(paths::remove);
        try {
            addSocket(socket, later);
            liveness.cancelChallenge();
            connection.flushSoon();
        } catch (FabricException e) {
            socket.close();
            resumeFailed(e);
        }
    }

    void resumeFailed(FabricException error) {
        if (paths.tcp().isEmpty()) {
            socketGone("its new TCP socket failed: " + error.getMessage());
        }
    }

    void onControl(PathState via, Control.AboutPath control) throws Violation {
        if (control.rail() >= rails.size()) {
            throw new Violation("it used rail " + control.rail() + ", but " + rails.size() + " were agreed");
        }
        if (shm != null) {
            shm.onRdmaFrame();
        }
        if (connection.phase() != ConnectionPhase.ENDED) {
            rails.get(control.rail()).onControl(via, control);
        }
    }

    /**
     * Handles READY, which a named link exchanges when it tries no RDMA. Either end may still drop the socket after the
     * hellos because of the tie-break, so each opens the connection only once the other has sent READY.
     */
    void onReady(PathState via) throws Violation {
        if (!isUpgrading() || negotiated.rdmaRuledOut().isEmpty() || negotiated.shmRequired()) {
            throw new Violation("it sent Ready out of turn");
        }
        if (!negotiated.client()) {
            via.send(new Control.Ready());
        }
        fallBack(negotiated.rdmaRuledOut().get());
    }

    /**
     * The socket delivered a frame that only an open connection sends. A client that is still upgrading may conclude
     * from it that the server now uses TCP.
     */
    void onSocketTraffic() {
        if (isUpgrading() && negotiated.client() && negotiated.failover() && !upgradeFailures.isEmpty()) {
            // The server opened on a rail that this end then lost, and has failed over to TCP while another rail is
            // still being set up.
            fallBack(upgradeFailures.values().iterator().next());
        }
    }

    void onRailUp() {
        hadRdma = true;
        onRailChanged();
        publishTransport("");
        connection.note("rdma-up", "");
        if (isUpgrading()) {
            connection.open();
        }
        connection.flushSoon();
    }

    void onRailParked(PathConnector connector, String reason) {
        onRailChanged();
        if (isUpgrading()) {
            onRailDown(connector, false, reason);
        } else if (paths.carryingData().isEmpty()) {
            connection.lose(reason);
        } else if (connection.phase().carriesData()) {
            publishTransport(reason);
            connection.note("parked", reason);
            connection.flushSoon();
        }
    }

    /** A parked connection that requires RDMA has data to send. */
    void wake() {
        rails.forEach(PathConnector::wake);
    }

    void onWakeFailed(String reason) {
        long nowNs = resources.loop().nowNs();
        wakeFailingSinceNs = Math.min(wakeFailingSinceNs, nowNs);
        if (nowNs - wakeFailingSinceNs
                >= negotiated.options().get(Option.PEER_TIMEOUT).toNanos()) {
            connection.lose(reason);
        }
        connection.flushSoon();
    }

    void tick(long nowNs) {
        if (negotiated.parks()) {
            parking.tick(nowNs);
        }
    }

    /** The connection has ended. */
    void leaveCrowd() {
        resources.crowd().setMember(parking, false);
        rails.forEach(PathConnector::leaveCrowd);
    }

    private void onRailChanged() {
        wakeFailingSinceNs = Long.MAX_VALUE;
        parking.onRailChanged();
        resources
                .crowd()
                .setMember(
                        parking,
                        negotiated.parks()
                                && connection.phase() != ConnectionPhase.ENDED
                                && rails.stream().anyMatch(PathConnector::isUp));
    }

    void onRailDown(PathConnector connector, boolean wasUp, String reason) {
        if (wasUp) {
            onRailChanged();
        }
        if (!isUpgrading()) {
            if (wasUp && failOver(reason) && connection.phase().carriesData()) {
                counters.add(Counter.FAILOVERS, 1);
                connection.note("failover", reason);
                resources
                        .loop()
                        .errors()
                        .warn(
                                "failover",
                                "the connection to " + negotiated.peerAddress() + " carries on over "
                                        + (transport.rdma() ? transport.detail() : "TCP") + ": " + reason);
            }
        } else if (upgradeFailures.put(connector, reason) == null && upgradeFailures.size() == rails.size()) {
            fallBack(reason);
        }
    }

    /** Returns the handler for a new path's frames. {@code connector} is null unless it is a queue pair. */
    IncomingFrames incomingFrames(PathState via, @Nullable PathConnector connector) {
        return new IncomingFrames(connection, this, liveness, via, connector);
    }

    private boolean isUpgrading() {
        return connection.phase() == ConnectionPhase.UPGRADING;
    }

    private void onSocketDown(PathState tcp, String cause) {
        if (paths.remove(tcp)) {
            socketGone(cause);
        }
    }

    private void socketGone(String cause) {
        if (paths.shm().isPresent()) {
            // The Unix socket tells whether the peer has gone.
            connection.flushSoon();
        } else if (connection.phase() == ConnectionPhase.CLOSE_SENT
                && !paths.up().isEmpty()) {
            connection.shortenCloseWait();
        } else if (!connection.phase().carriesData()) {
            connection.lose(cause);
        } else if (failOver(cause)) {
            liveness.challenge(cause);
            onSocketLost.run();
        }
    }

    private void addSocket(HandleOwner<StreamSocket> socket, Negotiated with) throws FabricException {
        PathState tcp = paths.newPath(this::onSocketDown);
        TcpPath path = connection.adopt(new TcpPath(
                resources.loop(),
                resources.pool(),
                resources.socketBuffers(),
                socket,
                with.addresses(),
                resources.seal(Transport.Kind.TCP, with.security().socket(), negotiated.client()),
                incomingFrames(tcp, null)));
        try {
            path.open();
        } catch (FabricException e) {
            path.close();
            throw e;
        }
        tcp.up = true;
        paths.add(tcp, path);
    }

    private void fallBack(String reason) {
        if (negotiated.rdmaRequired()) {
            connection.end(
                    rails.stream().anyMatch(PathConnector::metShortage)
                            ? Ending.failure(
                                    new HawserException.Limit(
                                            "RDMA with " + negotiated.peerAddress() + " could not be set up: " + reason,
                                            null),
                                    Control.Cause.RDMA_UNAVAILABLE,
                                    reason)
                            : Ending.noRdma(negotiated.peerAddress(), reason));
            return;
        }
        if (negotiated.own().mode() == TransportMode.AUTO) {
            counters.add(Counter.FALLBACKS, 1);
            connection.note("fallback", reason);
        }
        publishTransport(reason);
        connection.open();
    }

    /** Moves on from a path that was in use, or ends the connection if it cannot. Returns whether it survives. */
    private boolean failOver(String cause) {
        List<PathState> left = paths.carryingData();
        boolean usable = !left.isEmpty()
                && negotiated.failover()
                && (!paths.awaitsRdma() || rails.stream().anyMatch(PathConnector::isParked));
        if (left.isEmpty() || (!usable && connection.phase().carriesData())) {
            // The peer may have sent a CLOSE with the reason on the socket before its queue pair went away.
            paths.tcp().ifPresent(tcp -> ((TcpPath) tcp.path()).readWaiting());
            connection.lose(liveness.explain(cause));
            return false;
        }
        if (connection.phase().carriesData()) {
            publishTransport(cause);
            liveness.active();
        }
        connection.flushSoon();
        return true;
    }

    private void publishTransport(String fallbackReason) {
        List<PathState> carrying = paths.carryingData();
        Transport.Kind kind = carrying.getFirst().transport();
        String detail =
                carrying.stream().map(pathState -> pathState.path().describe()).collect(Collectors.joining(" and "));
        Transport.Protection protection =
                kind == Transport.Kind.SHM && negotiated.security().seals()
                        ? Transport.Protection.SAME_USER
                        : negotiated.security().protection();
        if (paths.awaitsRdma()) {
            transport = new Transport(Transport.Kind.RDMA, "parked: " + fallbackReason, Optional.empty(), protection);
            return;
        }
        transport = kind == Transport.Kind.RDMA
                ? new Transport(kind, detail + withoutShm, Optional.empty(), protection)
                : new Transport(kind, detail, Optional.of(fallbackReason + withoutShm), protection);
    }
}
