package dev.hawser.internal.connection;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.stream.Streams;
import dev.hawser.internal.text.Units;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;

/**
 * Finds dead paths and dead peers, with one timer that runs slowly while the connection is idle.
 *
 * <p>When a path has been quiet, all paths are pinged. A path is dead only if it stays silent while the peer answers on
 * another, so a peer that is merely paused loses none. The peer is dead when all are silent for the peer timeout. Its
 * loop answers pings by itself, so a slow reader is never taken for dead.
 */
final class Liveness {
    private static final long MAX_TICK_NS = 250_000_000;

    /** How long another path has to answer once the TCP socket has ended. */
    private static final long LAST_CHANCE_NS = 1_000_000_000;

    private final Consumer<String> onPeerLost;
    private final Loop loop;
    private final Paths paths;
    private final Streams streams;
    private final Timer timer;
    private final Timer lastChance;
    private final long heartbeatNs;
    private final long busyHeartbeatNs;
    private final long pathTimeoutNs;
    private final long peerTimeoutNs;
    private final long tickNs;
    private Map<PathState, Integer> challenges = Map.of();
    private String tcpLoss = "";
    private boolean ticking;

    Liveness(Owner connection, Negotiated negotiated, Paths paths, Streams streams, Consumer<String> onPeerLost) {
        this.onPeerLost = onPeerLost;
        this.loop = connection.loop();
        this.paths = paths;
        this.streams = streams;
        this.timer = connection.timer(this::tick);
        this.lastChance = connection.timer(this::checkChallenges);
        Options options = negotiated.options();
        this.peerTimeoutNs = options.get(Option.PEER_TIMEOUT).toNanos();
        this.heartbeatNs = Math.min(options.get(Option.HEARTBEAT).toNanos(), peerTimeoutNs / 3);
        // Without failover a dead path ends the connection, so it gets as much patience as the peer.
        this.pathTimeoutNs =
                negotiated.failover() ? options.get(Option.PATH_TIMEOUT).toNanos() : peerTimeoutNs;
        this.busyHeartbeatNs = Math.min(heartbeatNs, pathTimeoutNs / 2);
        this.tickNs = Math.min(MAX_TICK_NS, busyHeartbeatNs / 2);
    }

    /** There is traffic, which is watched more closely than silence. */
    void active() {
        if (!ticking) {
            ticking = true;
            timer.noLaterThan(loop.nowNs() + tickNs);
        }
    }

    boolean isTicking() {
        return ticking;
    }

    void activeIfBusy() {
        if (!ticking && streams.needsTick()) {
            active();
        }
    }

    /** The TCP socket has ended, so the peer is dead unless another path answers promptly. */
    void challenge(String cause) {
        tcpLoss = cause;
        challenges = new LinkedHashMap<>();
        paths.up().forEach(pathState -> challenges.put(pathState, pathState.challenge()));
        lastChance.after(LAST_CHANCE_NS);
    }

    /** A new socket has been agreed, so the peer lives. A silent path is then found dead in the ordinary way. */
    void cancelChallenge() {
        lastChance.cancel();
        challenges = Map.of();
    }

    /** Returns the better explanation for the loss of the last path: an unanswered end of the socket came first. */
    String explain(String cause) {
        return challenges.isEmpty() || answered() ? cause : tcpLoss;
    }

    private boolean answered() {
        return challenges.entrySet().stream().anyMatch(entry -> entry.getKey().hasAnswered(entry.getValue()));
    }

    private void checkChallenges() {
        if (!answered()) {
            onPeerLost.accept(tcpLoss);
        }
        challenges = Map.of();
    }

    private void tick() {
        long now = loop.nowNs();
        streams.tick(now);
        boolean busy = streams.isBusy();
        boolean traffic = false;
        long heardNs = 0;
        long askedNs = now;
        boolean quiet = false;
        for (PathState pathState : paths.all()) {
            if (pathState.up) {
                traffic |= pathState.stampData();
                heardNs = Math.max(heardNs, pathState.heardNs);
                askedNs = pathState.pingedNs == PathState.NEVER ? askedNs : Math.min(askedNs, pathState.pingedNs);
                long patienceNs = busy && paths.carriesData(pathState) ? busyHeartbeatNs : heartbeatNs;
                quiet |= pathState.path().shrink()
                        || (pathState.pingedNs == PathState.NEVER && now - pathState.heardNs >= patienceNs);
            }
        }
        // The peer must also have been asked: this process may be the one that was paused.
        if (now - heardNs >= peerTimeoutNs && now - askedNs >= heartbeatNs) {
            onPeerLost.accept("it has been silent for " + Units.time(now - heardNs)
                    + " (the peer-timeout); its host is down or unreachable, or its process is frozen");
            return;
        }
        long nextNs = now + heartbeatNs;
        ticking = traffic || streams.needsTick();
        for (PathState pathState : paths.all()) {
            if (pathState.up) {
                if (quiet && pathState.pingedNs == PathState.NEVER) {
                    pathState.ping();
                }
                ticking |= pathState.pingedNs != PathState.NEVER;
                nextNs = Math.min(nextNs, pathState.heardNs + heartbeatNs);
                judge(pathState, heardNs, now);
            }
        }
        timer.at(ticking ? now + tickNs : nextNs);
        paths.flushSoon();
    }

    private void judge(PathState pathState, long peerHeardNs, long now) {
        if (pathState.pingedNs == PathState.NEVER || peerHeardNs <= pathState.pingedNs) {
            return;
        }
        if (pathState.aliveElsewhereNs == PathState.NEVER) {
            pathState.aliveElsewhereNs = now;
        } else if (now - pathState.aliveElsewhereNs >= pathTimeoutNs) {
            pathState.reportDown((pathState.isRdma() ? "the RDMA path" : "the TCP socket") + " was silent for "
                    + Units.time(now - pathState.heardNs) + " while the peer answered on another path");
        }
    }
}
