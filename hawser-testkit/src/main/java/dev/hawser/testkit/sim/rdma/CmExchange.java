package dev.hawser.testkit.sim.rdma;

import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.testkit.sim.os.Hazard;
import dev.hawser.testkit.sim.os.Sleeper;
import dev.hawser.testkit.sim.os.World;
import java.net.InetSocketAddress;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The messages between two kernels for one connection: request, reply, ready-to-use, reject and disconnect. They are
 * slower than data, which therefore arrives before ESTABLISHED.
 */
final class CmExchange {
    private static final int NO_LISTENER = 8;
    private static final int STALE = 10;
    private static final int BY_THE_APPLICATION = 28;
    private static final long LATENCY_NS = 20_000;
    private static final long RESEND_NS = 1_000_000_000;
    private static final int RESENDS = 90;

    /** How long a request that has arrived may go unanswered. */
    private static final long IWARP_REPLY_NS = 10_000_000_000L;

    private static final long REPLY_NS = RESENDS * RESEND_NS;

    final CmSide dialer;
    final CmSide acceptor;
    final InetSocketAddress target;
    private final CmNetwork network;
    private final World world;

    private final boolean iwarp;
    private @Nullable Sleeper connecting;
    private int connectErrno;
    private boolean accepted;
    private boolean disconnectLost;

    CmExchange(CmNetwork network, CmSide dialer, InetSocketAddress target) {
        this.network = network;
        this.dialer = dialer;
        this.target = target;

        this.world = dialer.port.device().machine().world();
        this.iwarp = dialer.port.isIwarp();
        // The dialer's port is a placeholder. onRequest sets the acceptor's real port when the request arrives.
        this.acceptor = new CmSide(dialer.port, target.getAddress());
    }

    CmSide other(CmSide side) {
        return side == dialer ? acceptor : dialer;
    }

    void use(CmSide side, SimQueuePair queuePair) {
        side.queuePair = queuePair;
        if (iwarp) {
            queuePair.tieTo(side::hasOpenId, () -> onQueuePairFailed(side));
        }
    }

    /** {@code caller} is blocked, on iWARP, until the TCP connection is made or has failed. */
    void request(@Nullable Sleeper caller) {
        connecting = caller;
        send(dialer, this::onRequest);
    }

    int connectErrno() {
        return connectErrno;
    }

    boolean makesStale(CmExchange request) {
        return disconnectLost
                && !acceptor.isOver()
                && acceptor.port == request.acceptor.port
                && dialer.port == request.dialer.port
                && Objects.requireNonNull(dialer.queuePair).number()
                        == Objects.requireNonNull(request.dialer.queuePair).number();
    }

    private void onRequest() {
        acceptor.port = Objects.requireNonNull(network.fabric.portOf(target.getAddress()));
        SimCmListener listener = network.listenerAt(acceptor.port, target);
        CmExchange stale = network.staleFor(this);
        if (listener == null || stale != null) {
            acceptor.end();
            if (stale != null) {
                stale.acceptor.end(CmEvent.Kind.DISCONNECTED, 0);
            }
            if (iwarp) {
                connectReturns(Errno.ECONNREFUSED);
            } else {
                send(acceptor, () -> dialer.end(CmEvent.Kind.REJECTED, stale != null ? STALE : NO_LISTENER));
            }
            return;
        }
        connectReturns(0);
        listener.offer(this);
        world.hardwareAfter(iwarp ? IWARP_REPLY_NS : REPLY_NS, () -> {
            if (!dialer.isConnected()) {
                giveUp(dialer);
            }
        });
        if (world.strikes(Hazard.REPEATED_EVENT)) {
            listener.offer(repeated());
        }
    }

    /** Returns a second request with the same private data, whose answer reaches no dialer. */
    private CmExchange repeated() {
        CmExchange copy = new CmExchange(network, new CmSide(dialer.port, dialer.address), target);
        copy.dialer.data = dialer.data;
        copy.dialer.end();
        copy.dialer.queuePair = dialer.queuePair;
        copy.acceptor.port = acceptor.port;
        return copy;
    }

    private void connectReturns(int errno) {
        if (connecting != null) {
            connectErrno = errno;
            // The delay can be long enough for the id's events to arrive before the connect call returns.
            connecting.wake(world.random().nextLong(8 * LATENCY_NS));
            connecting = null;
            if (errno != 0) {
                // The queue pair was never attached, and can be used for another try.
                dialer.queuePair = null;
                dialer.end();
            }
        }
    }

    void accept(SimQueuePair queuePair) {
        accepted = true;
        use(acceptor, queuePair);
        if (iwarp) {
            acceptor.connectByDriver(dialer, false);
            world.hardwareAfter(world.latencyNs(2 * LATENCY_NS), () -> established(acceptor));
        }
        send(acceptor, this::onReply);
    }

    private void onReply() {
        if (dialer.isOver()) {
            return;
        }
        if (!iwarp) {
            dialer.connected();
            dialer.raise(CmEvent.Kind.CONNECT_RESPONSE, 0, acceptor.data);
        } else if (Objects.requireNonNull(dialer.queuePair).hasFailed()) {
            dialer.raise(CmEvent.Kind.CONNECT_ERROR, -Errno.ECONNRESET);
            leave(dialer);
        } else {
            dialer.connectByDriver(acceptor, true);
            established(dialer);
        }
    }

    void establish() {
        send(dialer, () -> {
            if (!world.strikes(Hazard.LOST_CM_EVENT)) {
                established(acceptor);
            } else if (!acceptor.isOver() && world.random().nextBoolean()) {
                acceptor.raise(CmEvent.Kind.UNREACHABLE, -Errno.ETIMEDOUT);
            }
        });
    }

    private void established(CmSide side) {
        if (!side.isOver()) {
            side.connected();
            side.raise(CmEvent.Kind.ESTABLISHED, 0, side == dialer ? acceptor.data : new byte[0]);
        }
    }

    private void onQueuePairFailed(CmSide side) {
        if (!side.isOver() && (side.isConnected() || side == acceptor)) {
            side.raise(CmEvent.Kind.DISCONNECTED, 0);
            leave(side);
        }
    }

    /** Ends one side, which has rejected, disconnected or closed, and notifies the other. */
    void leave(CmSide side) {
        if (!side.end()) {
            return;
        }
        CmSide peer = other(side);
        if (!iwarp && side == dialer && accepted && !reaches(side)) {
            disconnectLost = true;
            return;
        }
        send(side, () -> {
            if (!peer.isConnected() && !(iwarp && accepted)) {
                if (peer.end()) {
                    peer.raise(
                            CmEvent.Kind.REJECTED,
                            iwarp ? -Errno.ECONNRESET : BY_THE_APPLICATION,
                            side == acceptor && !accepted ? side.data : new byte[0]);
                }
            } else if (iwarp) {
                peer.end(CmEvent.Kind.DISCONNECTED, 0);
            } else if (peer.end() && !world.strikes(Hazard.LOST_CM_EVENT)) {
                peer.raise(CmEvent.Kind.DISCONNECTED, 0);
                peer.raise(CmEvent.Kind.TIMEWAIT_EXIT, 0);
            }
        });
    }

    private void giveUp(CmSide side) {
        if (side == dialer && connecting != null) {
            connectReturns(Errno.ETIMEDOUT);
        } else if (!side.isOver()) {
            // Soft-RoCE may never report the timeout.
            if (iwarp || !side.port.device().profile().software()) {
                side.raise(iwarp ? CmEvent.Kind.CONNECT_ERROR : CmEvent.Kind.UNREACHABLE, -Errno.ETIMEDOUT);
            }
            leave(side);
        }
    }

    private void send(CmSide from, Runnable arrive) {
        from.outbox.add(arrive);
        if (from.outbox.size() == 1) {
            world.hardwareAfter(world.latencyNs(LATENCY_NS), () -> deliver(from, 0));
        }
    }

    private void deliver(CmSide from, int resends) {
        if (reaches(from) && !world.strikes(Hazard.PACKET_LOSS)) {
            while (!from.outbox.isEmpty()) {
                from.outbox.element().run();
                from.outbox.remove();
            }
        } else if (resends < RESENDS && !from.port.device().isRemoved()) {
            world.hardwareAfter(RESEND_NS, () -> deliver(from, resends + 1));
        } else {
            // The undelivered messages stay in the outbox, which stops send from starting another delivery.
            giveUp(from);
        }
    }

    private boolean reaches(CmSide from) {
        Port to = network.fabric.portOf(other(from).address);
        return to != null
                && to.carriesTraffic()
                && to.device().profile().link() == from.port.device().profile().link()
                && Switch.connected(from.port, to);
    }
}
