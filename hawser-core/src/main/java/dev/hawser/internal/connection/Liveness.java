package dev.hawser.internal.connection;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Transport;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.stream.Streams;
import dev.hawser.internal.text.Units;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.LongConsumer;

/**
 * Detects dead paths and dead peers, with one timer that fires less often while the connection is idle. The same tick drives {@link Streams#tick}, which sends the acknowledgements that no other frame has carried.
 *
 * <p>When any path has been quiet, all paths are pinged. A path is dead only if it stays silent while the peer answers
 * on another, so a peer that is merely paused loses no path. The peer is dead when all paths are silent for the
 * peer-timeout. The peer's loop answers pings without its application, so a slow reader is never taken for dead.
 */
final class Liveness {
    private static final long MAX_TICK_NS = 250_000_000;

    /** How long another path has to answer once the TCP socket has ended. */
    private static final long CHALLENGE_TIMEOUT_NS = 1_000_000_000;

    private final Consumer<String> onPeerLost;
    private final LongConsumer onTick;
    private final Loop loop;
    private final Paths paths;
    private final Streams streams;
    private final Timer timer;
    private final Timer challengeTimer;
    private final long heartbeatNs;
    private final long busyHeartbeatNs;
    private final long pathTimeoutNs;
    private final long peerTimeoutNs;
    private final long tickNs;
    private Map<PathState, Integer> challenges = Map.of();
    private String tcpLossCause = "";
    private boolean ticking;

    Liveness(
            Owner connection,
            Negotiated negotiated,
            Paths paths,
            Streams streams,
            Consumer<String> onPeerLost,
            LongConsumer onTick) {
        this.onTick = onTick;
        this.onPeerLost = onPeerLost;
        this.loop = connection.loop();
        this.paths = paths;
        this.streams = streams;
        this.timer = connection.timer(this::tick);
        this.challengeTimer = connection.timer(this::checkChallenges);
        Options options = negotiated.options();
        this.peerTimeoutNs = options.get(Option.PEER_TIMEOUT).toNanos();
        this.heartbeatNs = Math.min(options.get(Option.HEARTBEAT).toNanos(), peerTimeoutNs / 3);
        this.pathTimeoutNs = negotiated.pathTimeoutNs();
        this.busyHeartbeatNs = Math.min(heartbeatNs, pathTimeoutNs / 2);
        this.tickNs = Math.min(MAX_TICK_NS, busyHeartbeatNs / 2);
    }

    /** Switches the timer to the short tick, which is used while there is traffic. */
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
        tcpLossCause = cause;
        challenges = new LinkedHashMap<>();
        paths.up().forEach(pathState -> challenges.put(pathState, pathState.challenge()));
        challengeTimer.after(CHALLENGE_TIMEOUT_NS);
    }

    /**
     * Cancels the {@link #challenge}, because a new socket proves that the peer is alive. A silent path is then
     * detected by the ordinary pings.
     */
    void cancelChallenge() {
        challengeTimer.cancel();
        challenges = Map.of();
    }

    /**
     * Returns the cause to report for losing the last path. If the socket ended earlier and no path has answered since,
     * that is why the socket ended, and otherwise {@code cause}.
     */
    String explain(String cause) {
        return challenges.isEmpty() || answered() ? cause : tcpLossCause;
    }

    private boolean answered() {
        return challenges.entrySet().stream().anyMatch(entry -> entry.getKey().hasAnswered(entry.getValue()));
    }

    private void checkChallenges() {
        if (!answered()) {
            onPeerLost.accept(tcpLossCause);
        }
        challenges = Map.of();
    }

    private void tick() {
        long now = loop.nowNs();
        streams.tick(now);
        onTick.accept(now);
        boolean busy = streams.isBusy();
        boolean traffic = false;
        long heardNs = 0;
        long oldestPingNs = now;
        boolean quiet = false;
        for (PathState pathState : paths.all()) {
            if (pathState.up) {
                traffic |= pathState.noteRecentData();
                heardNs = Math.max(heardNs, pathState.heardNs);
                oldestPingNs = pathState.pingedNs == PathState.NEVER
                        ? oldestPingNs
                        : Math.min(oldestPingNs, pathState.pingedNs);
                long intervalNs = busy && paths.carriesData(pathState) ? busyHeartbeatNs : heartbeatNs;
                quiet |= pathState.path().shrink()
                        || (pathState.pingedNs == PathState.NEVER && now - pathState.heardNs >= intervalNs);
            }
        }
        // Also require a ping that has gone unanswered, since this process may be the one that was paused.
        if (now - heardNs >= peerTimeoutNs && now - oldestPingNs >= heartbeatNs) {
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
                checkPath(pathState, heardNs, now);
            }
        }
        timer.at(ticking ? now + tickNs : nextNs);
        paths.flushSoon();
    }

    /** Shared memory has nothing to fail over to, so it gets as long as the peer does. */
    private long timeoutNs(Transport.Kind transport) {
        return transport == Transport.Kind.SHM ? peerTimeoutNs : pathTimeoutNs;
    }

    private static String name(Transport.Kind transport) {
        return switch (transport) {
            case SHM -> "the shared memory";
            case RDMA -> "the RDMA path";
            case TCP -> "the TCP socket";
        };
    }

    private void checkPath(PathState pathState, long peerHeardNs, long now) {
        if (pathState.pingedNs == PathState.NEVER || peerHeardNs <= pathState.pingedNs) {
            return;
        }
        if (pathState.aliveElsewhereNs == PathState.NEVER) {
            pathState.aliveElsewhereNs = now;
        } else if (now - pathState.aliveElsewhereNs >= timeoutNs(pathState.transport())) {
            pathState.reportDown(name(pathState.transport()) + " was silent for " + Units.time(now - pathState.heardNs)
                    + " while the peer answered on another path");
        }
    }
}
