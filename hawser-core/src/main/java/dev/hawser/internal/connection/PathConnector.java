package dev.hawser.internal.connection;

import dev.hawser.Option;
import dev.hawser.Transport;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.path.RdmaPath;
import dev.hawser.internal.rdma.Devices;
import dev.hawser.internal.rdma.LocalPort;
import dev.hawser.internal.rdma.RdmaUnavailableException;
import dev.hawser.internal.rdma.Setup;
import dev.hawser.internal.remote.ConnectionServices;
import dev.hawser.internal.text.Units;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.Endpoint;
import dev.hawser.internal.wire.Violation;
import java.net.InetAddress;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Sets up one RDMA path, and sets it up again whenever it dies.
 *
 * <pre>{@code
 *   client                             server
 *   OFFER      ------ control ------>
 *              <----- control -------  ANSWER
 *              ...... RDMA-CM .....>             if the set-up needs it
 *   PROBE      ===== queue pair ====>
 *              <==== queue pair =====  PROBE
 *   FULL_PROBE ===== queue pair ====>            one packet of the path's MTU
 *              <==== queue pair =====  FULL_PROBE
 *   PATH_UP    ------ control ------>
 *              <----- control -------  PATH_UP
 * }</pre>
 *
 * Either end may give up at any step with PATH_DOWN. Only the client starts an attempt. If PROBE gets through
 * and FULL_PROBE does not, the client offers again with a smaller MTU, and neither end counts the path as failed yet.
 *
 * <p>An end that lacks room for the queue pair waits in the {@link Crowd}, and sends PARK if none comes. It also sends PARK to give up a path that is up. A parked rail gets its next attempt only when it is woken.
 */
final class PathConnector implements Crowd.Waiter {
    private enum Step {
        IDLE,
        /** The client waits to offer a smaller MTU. */
        NARROWING,
        FINDING_PORT,
        AWAITING_ROOM,
        /** The client waits for ANSWER, and the server for PROBE. */
        OFFERED,
        CONNECTING,
        /** The client waits for PROBE, and the server for FULL_PROBE and PATH_UP. */
        PROBING,
        /** The client waits for FULL_PROBE, and the server, which has answered it, for PATH_UP. */
        PROBING_MTU,
        AGREEING,
        UP
    }

    /** Work that calls into the fabric. If it throws, the attempt ends but the connection does not. */
    private interface DeviceWork {
        void run() throws FabricException;
    }

    /** The least time between two offers, which limits how fast a client can make a server create queue pairs. */
    private static final long OFFER_INTERVAL_NS = 50_000_000;

    /** The longest interval between pings on another path, which show that the peer runs while a probe is overdue. */
    private static final long PING_INTERVAL_NS = 250_000_000;

    /** How long a connection that can use TCP meanwhile waits for idle ones to make room. */
    private static final long ROOM_NS = 200_000_000;

    /** The largest RDMA MTU that fits a 1,500-byte Ethernet frame, and so the first to try when jumbo frames fail. */
    private static final int ETHERNET_MTU = 1024;

    private static final int MIN_MTU = 256;

    private final ConnectionState connection;
    private final PathPolicy policy;
    private final int index;
    private final Backoff backoff;
    private final LoopResources resources;
    private final Negotiated negotiated;
    private final Paths paths;
    private final Timer timer;
    private Step step = Step.IDLE;
    private Devices.@Nullable Lookup lookup;
    private @Nullable PathState pathState;
    private @Nullable RdmaPath path;
    private int attempt;
    private long token;
    private long peerToken;
    private boolean everUp;
    private boolean shortage;
    private boolean parked;
    private boolean wakeSent;
    private boolean counted;

    /** While it waits for room: what to do with the port, until when to wait, and what was lacking. */
    private @Nullable PortWork afterRoom;

    private long roomDeadlineNs;
    private String lack = "other connections are waiting for room";
    private long nextOfferNs;

    /** The number of the client's attempt that began the present series of retries with ever smaller MTUs. */
    private int firstAttempt;

    private int mtuCeiling;
    private int mtu;

    // The present step's wait. It ends at deadlineNs, or when silentNs reaches allowanceNs (see await).
    private long waitingSinceNs;
    private long deadlineNs;
    private long allowanceNs;
    private long silentNs;
    private @Nullable PathState pingedPath;
    private int pingToken;

    PathConnector(ConnectionState connection, PathPolicy policy, int index, LoopResources resources, Paths paths) {
        this.policy = policy;
        this.index = index;
        this.backoff = Backoff.forPaths(resources);
        this.connection = connection;
        this.resources = resources;
        this.negotiated = connection.negotiated();
        this.paths = paths;
        this.timer = connection.timer(this::onTimer);
    }

    /** Starts an attempt, on the client. */
    void offer() {
        if (acceptsNewPaths()) {
            firstAttempt = attempt + 1;
            mtuCeiling = resources.devices().mtus().ceiling(negotiated.railAddress(index), peerAddress());
            offerWithinCeiling();
        }
    }

    void onControl(PathState via, Control.AboutPath control) throws Violation {
        boolean fresh = control.attempt() - attempt > 0;
        boolean ends = fresh ? !negotiated.client() : control.attempt() == attempt && step != Step.IDLE;
        if (fresh && !negotiated.client() && control instanceof Control.Offer offer) {
            answer(offer);
        } else if (control instanceof Control.PathDown down && ends) {
            attempt = down.attempt();
            end(down.reason(), down.lasting());
        } else if (control instanceof Control.Park park && ends && negotiated.parks()) {
            attempt = park.attempt();
            onParked(clearAttempt(), park.reason());
        } else if (control instanceof Control.Wake && negotiated.client()) {
            wakeIfClient();
        } else if (fresh) {
            throw new Violation(
                    "it sent " + control.getClass().getSimpleName() + " for an RDMA path that was never offered");
        } else if (control.attempt() == attempt && step != Step.IDLE) {
            advance(via, control);
        } else if (control instanceof Control.PathDown down
                && negotiated.client()
                && step != Step.IDLE
                && down.attempt() - firstAttempt >= 0) {
            // The server gave up before it saw the offer of a smaller MTU, and may have opened on TCP already.
            abandon(down.reason(), down.lasting());
        } else if (control instanceof Control.Park park && isUpgrading() && negotiated.client() && step != Step.IDLE) {
            abandon(park.reason(), false);
        }
    }

    /** Treats a frame on the new path as the server's agreement, since that frame can overtake its PATH_UP. */
    void onTraffic() {
        if (step == Step.AGREEING) {
            comeUp();
        }
    }

    /** Returns the local port and set-up for remote memory's queue pairs on this rail, if the path is up. */
    Optional<ConnectionServices.RailEndpoint> railEndpoint() {
        return step == Step.UP
                ? Optional.of(new ConnectionServices.RailEndpoint(index, path().local(), setup()))
                : Optional.empty();
    }

    /** Returns whether the last attempt failed because this process lacked descriptors, threads or memory. */
    boolean metShortage() {
        return shortage;
    }

    boolean isUp() {
        return step == Step.UP;
    }

    boolean isParked() {
        return parked;
    }

    void parkIfUp(String why) {
        if (isUp()) {
            park("its queue pair made way for others, as " + why);
        }
    }

    /** Asks for a parked rail back. */
    void wake() {
        if (negotiated.client()) {
            wakeIfClient();
        } else if (parked && step == Step.IDLE && !wakeSent) {
            wakeSent = true;
            paths.sendControlFrame(new Control.Wake(index, attempt));
        }
    }

    void wakeIfClient() {
        if (negotiated.client() && parked && step == Step.IDLE && !timer.isScheduled()) {
            timer.at(nextOfferNs);
        }
    }

    /** The connection has ended. */
    void leaveCrowd() {
        resources.crowd().leave(this);
        countPath(false);
    }

    @Override
    public void onTurn() {
        connection.guarded(() -> findPort(Objects.requireNonNull(afterRoom)));
    }

    @Override
    public boolean isAnswering() {
        return !negotiated.client();
    }

    @Override
    public boolean isUrgent() {
        return negotiated.rdmaRequired();
    }

    /** Handles the failure of the queue pair. The device may run out of retries for a probe before the deadline. */
    private void onPathDown(String cause) {
        if (step != Step.PROBING && step != Step.PROBING_MTU) {
            giveUp(cause);
        } else if (negotiated.client() && step == Step.PROBING) {
            giveUp("no probe crossed: " + cause + "; " + path().local().advice());
        } else if (negotiated.client()) {
            lowerMtu(": " + cause);
        }
        // A probing server keeps waiting: the client decides, and may want to try a smaller MTU.
    }

    private void offerWithinCeiling() {
        attempt++;
        findPort(port -> {
            Endpoint endpoint = open(port.withMtuCeiling(mtuCeiling));
            await(Step.OFFERED, 0);
            mtu = endpoint.mtu();
            paths.sendControlFrame(new Control.Offer(index, attempt, token, endpoint));
        });
    }

    private void answer(Control.Offer offer) {
        if (step == Step.UP) {
            end("the client set the path up again", false);
        } else {
            var _ = clearAttempt();
        }
        attempt = offer.attempt();
        long now = resources.loop().nowNs();
        if (now < nextOfferNs || !acceptsNewPaths()) {
            giveUp("no further path is taken now");
            return;
        }
        nextOfferNs = now + OFFER_INTERVAL_NS;
        findPort(port -> {
            int ceiling = offer.endpoint().mtu();
            Endpoint endpoint = open(port.withMtuCeiling(ceiling));
            await(Step.OFFERED, upgradeTimeoutNs());
            mtu = endpoint.mtu();
            peerToken = offer.token();
            path().answer(
                            setup(),
                            offer,
                            token,
                            cm -> paths.sendControlFrame(new Control.Answer(index, attempt, token, endpoint, cm)));
        });
    }

    private interface PortWork {
        void run(LocalPort port) throws FabricException;
    }

    /** Looks up this rail's local port and passes it to {@code next}, now or later, unless the attempt ends first. */
    private void findPort(PortWork next) {
        shortage = false;
        await(Step.FINDING_PORT, 0);
        Consumer<LocalPort> found = port -> {
            if (acceptsNewPaths()) {
                runOrGiveUp(() -> openOrAwaitRoom(port, next));
            } else {
                resources.crowd().leave(this);
            }
        };
        lookup = resources
                .devices()
                .lookup(
                        connection,
                        negotiated.railAddress(index),
                        negotiated.options(),
                        negotiated.cmAsked(),
                        !isUpgrading(),
                        found,
                        this::giveUp);
        lookup.start();
    }

    private void openOrAwaitRoom(LocalPort port, PortWork next) throws FabricException {
        Crowd crowd = resources.crowd();
        try {
            if (!negotiated.parks() || crowd.isTurnOf(this)) {
                next.run(port);
                afterRoom = null;
                crowd.leave(this);
                return;
            }
        } catch (FabricException e) {
            var _ = dropPath();
            if (!negotiated.parks() || !crowd.explains(e)) {
                throw e;
            }
            lack = String.valueOf(e.getMessage());
        }
        if (afterRoom == null) {
            // The server must answer before the client gives up on it.
            roomDeadlineNs =
                    resources.loop().nowNs() + Math.min(isUrgent() ? Long.MAX_VALUE : ROOM_NS, setupTimeoutNs() / 2);
            afterRoom = next;
        }
        step = Step.AWAITING_ROOM;
        timer.at(roomDeadlineNs);
        crowd.await(this);
    }

    private void park(String why) {
        String reason = "on the " + negotiated.role() + ", " + why;
        PathState gone = clearAttempt();
        paths.sendControlFrame(new Control.Park(index, attempt, reason));
        onParked(gone, reason);
    }

    private void onParked(@Nullable PathState gone, String reason) {
        boolean wasUp = gone != null && gone.up;
        shortage = true;
        stayParked(wasUp || isUrgent() ? 0 : backoff.nextNs());
        if (wasUp) {
            backoff.reset();
            connection.remote().onRailDown(index);
        }
        policy.onRailParked(this, reason);
    }

    private void stayParked(long delayNs) {
        parked = true;
        wakeSent = false;
        if (negotiated.client()) {
            nextOfferNs = resources.loop().nowNs() + Math.max(delayNs, 2 * OFFER_INTERVAL_NS);
        }
    }

    private void countPath(boolean has) {
        if (has != counted && negotiated.parks()) {
            counted = has;
            resources.crowd().countPath(has ? 1 : -1);
        }
    }

    private Endpoint open(LocalPort port) throws FabricException {
        PathState created = paths.newPath((_, cause) -> onPathDown(cause));
        RdmaPath opened = connection.adopt(new RdmaPath(
                port,
                negotiated.options(),
                (int) resources.random(),
                negotiated.pathTimeoutNs(),
                resources.seal(Transport.Kind.RDMA, negotiated.security().rail(index, attempt), negotiated.client()),
                policy.incomingFrames(created, this),
                connection.streams()));
        paths.add(created, opened);
        pathState = created;
        path = opened;
        countPath(true);
        token = resources.random();
        return opened.open();
    }

    private Setup setup() {
        Optional<InetAddress> justReached = Optional.of(peerAddress()).filter(_ -> isUpgrading());
        return Setup.choose(path().local(), negotiated.railAddress(index), negotiated.cmAsked(), justReached);
    }

    private void advance(PathState via, Control.AboutPath control) throws Violation {
        boolean client = negotiated.client();
        boolean onPath = via.equals(pathState);
        switch (control) {
            case Control.Answer answer when client && step == Step.OFFERED -> probe(answer);
            case Control.Probe probe
            when onPath && step == (client ? Step.PROBING : Step.OFFERED) -> onProbe(via, probe);
            case Control.FullProbe _
            when onPath && step == (client ? Step.PROBING_MTU : Step.PROBING) -> onFullProbe(via);
            case Control.PathUp _ when !client && (step == Step.PROBING || step == Step.PROBING_MTU) -> agree();
            case Control.PathUp _ when client && (step == Step.AGREEING || step == Step.UP) -> onTraffic();
            default ->
                throw new Violation(
                        "it sent " + control.getClass().getSimpleName() + " out of turn, with the RDMA path " + step);
        }
    }

    private void probe(Control.Answer answer) {
        PathState own = Objects.requireNonNull(pathState);
        mtu = Math.min(mtu, answer.endpoint().mtu());
        await(Step.CONNECTING, upgradeTimeoutNs());
        runOrGiveUp(() -> path().connect(setup(), answer, () -> {
            step = Step.PROBING;
            own.send(new Control.Probe(index, attempt, answer.token()));
        }));
    }

    private void onProbe(PathState own, Control.Probe probe) {
        if (probe.token() != token) {
            giveUp("the probe came from a stranger");
        } else if (negotiated.client()) {
            own.send(new Control.FullProbe(index, attempt, mtu));
            // Wait a third of the timeout, so that the client decides before the server gives up, and has time left to
            // try a smaller MTU.
            await(Step.PROBING_MTU, upgradeTimeoutNs() / 3);
        } else {
            own.send(new Control.Probe(index, attempt, peerToken));
            await(Step.PROBING, upgradeTimeoutNs());
        }
    }

    private void onFullProbe(PathState own) {
        if (negotiated.client()) {
            if (attempt != firstAttempt) {
                resources.devices().mtus().learn(negotiated.railAddress(index), peerAddress(), mtu);
            }
            paths.sendControlFrame(new Control.PathUp(index, attempt));
            await(Step.AGREEING, 0);
        } else {
            own.send(new Control.FullProbe(index, attempt, mtu));
            step = Step.PROBING_MTU;
        }
    }

    /**
     * Retries with a smaller MTU if possible. PROBE got through both ways and FULL_PROBE did not, so some hop drops
     * packets of this size.
     */
    private void lowerMtu(String how) {
        boolean iwarp = path().local().device().info().iwarp();
        if (iwarp || mtu == MIN_MTU || setupTimeoutNs() < 4 * OFFER_INTERVAL_NS) {
            giveUp("a small probe crossed " + path().local() + ", but none that fills the MTU of " + mtu + how
                    + "; give every hop between the hosts the same MTU");
        } else {
            mtuCeiling = Math.min(mtu / 2, ETHERNET_MTU);
            connection.note("mtu-lowered", "no packet of " + mtu + " bytes crossed" + how);
            var _ = clearAttempt();
            step = Step.NARROWING;
            timer.after(OFFER_INTERVAL_NS);
        }
    }

    private void agree() {
        Optional<String> failure = path().failure();
        if (failure.isPresent()) {
            giveUp(failure.get());
        } else {
            paths.sendControlFrame(new Control.PathUp(index, attempt));
            comeUp();
        }
    }

    private void comeUp() {
        timer.cancel();
        step = Step.UP;
        everUp = true;
        parked = false;
        backoff.gained();
        PathState own = Objects.requireNonNull(pathState);
        own.up = true;
        own.heardNs = resources.loop().nowNs();
        paths.changed();
        policy.onRailUp();
    }

    /**
     * Enters a step, and starts its timeout.
     *
     * @param pathAllowanceNs how long the new path may stay silent while the peer answers pings on another; 0 if the
     *     step waits for one of the two processes and not for the path
     */
    private void await(Step next, long pathAllowanceNs) {
        step = next;
        waitingSinceNs = resources.loop().nowNs();
        deadlineNs = Timer.deadline(waitingSinceNs, setupTimeoutNs());
        allowanceNs = pathAllowanceNs;
        silentNs = 0;
        pingedPath = null;
        timer.at(allowanceNs > 0 ? waitingSinceNs + tickNs() : deadlineNs);
    }

    private long tickNs() {
        return Math.min(PING_INTERVAL_NS, Math.ceilDiv(allowanceNs, 4));
    }

    private void onTimer() {
        // Until the first transport is agreed, do not retry. Do not time out after sending PATH_UP either, since the
        // server may already be using the path.
        if (isUpgrading() && (step == Step.IDLE || step == Step.AGREEING)) {
            timer.after(negotiated.options().get(Option.UPGRADE_TIMEOUT).toNanos());
        } else if (step == Step.IDLE) {
            offer();
        } else if (step == Step.NARROWING) {
            offerWithinCeiling();
        } else if (step == Step.AWAITING_ROOM) {
            park("there is no room for its queue pair: " + lack);
        } else if (step == Step.FINDING_PORT) {
            shortage = !Objects.requireNonNull(lookup).hasThread();
            giveUp(
                    shortage
                            ? "no thread could start within " + waited() + " to open the RDMA device"
                            : "opening the RDMA device took more than " + waited() + "; "
                                    + slowness(negotiated.role()));
        } else if (allowanceNs > 0) {
            watchSilence();
        } else {
            blamePeer();
        }
    }

    /** Counts a tick as silence of the new path only if the peer answered the last ping, and so was running. */
    private void watchSilence() {
        long now = resources.loop().nowNs();
        boolean answered = pingedPath == null || pingedPath.hasAnswered(pingToken);
        silentNs += answered ? tickNs() : 0;
        if (silentNs >= allowanceNs || (now >= deadlineNs && answered && 2 * silentNs >= now - waitingSinceNs)) {
            blamePath();
        } else if (now >= deadlineNs) {
            blamePeer();
        } else {
            if (answered || !paths.up().contains(pingedPath)) {
                pingedPath =
                        paths.tcp().or(() -> paths.up().stream().findFirst()).orElse(null);
                pingToken = pingedPath == null ? 0 : pingedPath.challenge();
            }
            timer.at(Math.min(now + tickNs(), deadlineNs));
        }
    }

    private void blamePath() {
        if (step == Step.PROBING_MTU && negotiated.client()) {
            lowerMtu(" within " + Units.time(silentNs));
        } else {
            giveUp(path().explainSilence(Units.time(silentNs)));
        }
    }

    private void blamePeer() {
        giveUp("the " + negotiated.peerRole() + " did not do its part of the RDMA set-up within " + waited() + "; "
                + slowness(negotiated.peerRole()));
    }

    private static String slowness(String role) {
        return "the " + role + " is slow or paused, which says nothing about the RDMA path";
    }

    private String waited() {
        return Units.time(deadlineNs - waitingSinceNs);
    }

    private void runOrGiveUp(DeviceWork work) {
        try {
            work.run();
        } catch (FabricException | RuntimeException | Error e) {
            giveUp(RdmaUnavailableException.from(e, resources.loop()));
        }
    }

    private void giveUp(RdmaUnavailableException why) {
        shortage = why.isShortage();
        abandon("on the " + negotiated.role() + ", " + why.reason(), why.lasting());
    }

    private void giveUp(String reason) {
        abandon("on the " + negotiated.role() + ", " + reason, false);
    }

    private void abandon(String reason, boolean lasting) {
        Step reached = step;
        // Send PATH_DOWN after removing the path, so that it is not routed over the dead one, and before any
        // further data.
        PathState dead = clearAttempt();
        paths.sendControlFrame(new Control.PathDown(index, attempt, lasting, reason));
        ended(dead, reached, reason, lasting);
    }

    private void end(String reason, boolean lasting) {
        Step reached = step;
        ended(clearAttempt(), reached, reason, lasting);
    }

    private @Nullable PathState clearAttempt() {
        timer.cancel();
        if (lookup != null) {
            lookup.cancel();
        }
        step = Step.IDLE;
        lookup = null;
        afterRoom = null;
        resources.crowd().leave(this);
        return dropPath();
    }

    private @Nullable PathState dropPath() {
        PathState dead = pathState;
        countPath(false);
        pathState = null;
        path = null;
        pingedPath = null;
        if (dead != null) {
            paths.remove(dead);
        }
        return dead;
    }

    private void ended(@Nullable PathState dead, Step reached, String reason, boolean lasting) {
        boolean wasUp = dead != null && dead.up;
        long delayNs;
        if (wasUp) {
            delayNs = backoff.afterLossNs();
            connection.remote().onRailDown(index);
        } else if (reached == Step.FINDING_PORT || reached == Step.AWAITING_ROOM || reached == Step.OFFERED) {
            delayNs = backoff.afterRefusalNs();
        } else {
            delayNs = backoff.afterSilenceNs();
        }
        if (parked && paths.awaitsRdma() && !isUpgrading()) {
            stayParked(delayNs);
            policy.onWakeFailed(reason);
            return;
        }
        parked = false;
        // If the path was ever up, retry even a failure that looks permanent: the device may come back.
        if (negotiated.client() && negotiated.failover() && (!lasting || everUp)) {
            timer.after(delayNs);
        }
        policy.onRailDown(this, wasUp, reason);
    }

    private boolean isUpgrading() {
        return connection.phase() == ConnectionPhase.UPGRADING;
    }

    private boolean acceptsNewPaths() {
        return isUpgrading()
                ? negotiated.rdmaRuledOut().isEmpty()
                : negotiated.parks()
                        && connection.phase().carriesData()
                        && paths.shm().isEmpty();
    }

    private long upgradeTimeoutNs() {
        long timeoutNs = negotiated.options().get(Option.UPGRADE_TIMEOUT).toNanos();
        return isUpgrading() ? Math.min(timeoutNs, handshakeLeftNs() / 2) : timeoutNs;
    }

    /**
     * Returns the longest that one step may take. During the handshake it is less than the time remaining, which leaves
     * time to fall back to TCP or, if RDMA is required, to report the reason.
     */
    private long setupTimeoutNs() {
        return isUpgrading()
                ? handshakeLeftNs() / 16 * (negotiated.rdmaRequired() ? 15 : 12)
                : Math.max(negotiated.options().get(Option.HANDSHAKE_TIMEOUT).toNanos(), upgradeTimeoutNs());
    }

    private long handshakeLeftNs() {
        return connection.handshakeDeadlineNs() - resources.loop().nowNs();
    }

    private RdmaPath path() {
        return Objects.requireNonNull(path);
    }

    private InetAddress peerAddress() {
        return negotiated.remote().getAddress();
    }
}
