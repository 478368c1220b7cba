package dev.hawser.internal.rdma;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.fabric.CmTuning;
import dev.hawser.internal.fabric.DeviceInfo;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.OneSided;
import dev.hawser.internal.fabric.PortInfo;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.internal.wire.Endpoint;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Both ends' addresses and numbers for one queue pair, and the transition attributes that are derived from them. */
final class Addressing {
    private final LocalPort local;
    private final Options options;
    private final int psn;
    private final int receiveDepth;
    private final @Nullable OneSided limits;
    private final int rnrRetries;
    private @Nullable Endpoint remote;
    private int number = -1;

    /**
     * {@code limits} is the most one-sided work that this end supports, or null for a queue pair that only sends
     * and receives.
     */
    Addressing(LocalPort local, Options options, int psn, int receiveDepth, @Nullable OneSided limits, int rnrRetries) {
        this.local = local;
        this.limits = limits;
        this.rnrRetries = rnrRetries;
        this.options = options;
        this.psn = psn & 0xffffff;
        this.receiveDepth = receiveDepth;
    }

    int receiveDepth() {
        return receiveDepth;
    }

    int number() {
        return number;
    }

    void setNumber(int created) {
        number = created;
    }

    Endpoint own() {
        PortInfo port = local.port();
        DeviceInfo device = local.device().info();
        return new Endpoint(
                port.infiniband(),
                device.iwarp(),
                !port.infiniband() || port.grhRequired(),
                port.lid(),
                number,
                psn,
                local.gid().gid(),
                Math.min(local.mtu(), options.get(Option.MTU)),
                receiveDepth,
                limits == null ? 0 : Math.max(limits.readsServed(), limits.readsIssued()));
    }

    void meet(Endpoint peer) throws FabricException {
        Endpoint own = own();
        if (!own.network().equals(peer.network())) {
            throw new FabricException(
                    "connect " + own + " to " + peer,
                    Errno.ENETUNREACH,
                    "one is on " + own.network() + " and the other on " + peer.network());
        }
        if (limits != null && Math.min(own.reads(), peer.reads()) == 0) {
            throw new FabricException("connect " + own + " to " + peer, Errno.EOPNOTSUPP, "one has no RDMA READ");
        }
        remote = peer;
    }

    /**
     * Returns the access flags and READ depths. The depths are 0 until {@link #meet} has supplied the peer's endpoint.
     */
    OneSided oneSided() {
        int peerReads = remote == null ? 0 : remote.reads();
        return limits == null
                ? OneSided.NONE
                : new OneSided(
                        limits.access(),
                        Math.min(limits.readsServed(), peerReads),
                        Math.min(limits.readsIssued(), peerReads));
    }

    /** Returns the configured flow label, or else one derived from the initial PSN, which is random. */
    int flowLabel() {
        int label = options.get(Option.FLOW_LABEL);
        return label >= 0 ? label : 1 + psn % 0xfffff;
    }

    Transition.ReadyToReceive toReceive() {
        Endpoint own = own();
        Endpoint peer = Objects.requireNonNull(remote);
        boolean global = own.global()
                || peer.global()
                || own.gid().prefix() != peer.gid().prefix();
        Transition.Route route = new Transition.Route(
                local.port().number(),
                peer.lid(),
                options.get(Option.SERVICE_LEVEL),
                global,
                peer.gid(),
                local.gid().index(),
                options.get(Option.HOP_LIMIT),
                options.get(Option.TRAFFIC_CLASS),
                flowLabel());
        return new Transition.ReadyToReceive(
                route,
                Math.min(own.mtu(), peer.mtu()),
                peer.number(),
                peer.psn(),
                oneSided().readsServed(),
                options.get(Option.RNR_TIMER));
    }

    Transition.ReadyToSend toSend() {
        return new Transition.ReadyToSend(
                psn,
                options.get(Option.ACK_TIMEOUT),
                options.get(Option.RETRY_COUNT),
                rnrRetries,
                oneSided().readsIssued());
    }

    /**
     * Returns the attributes for RDMA-CM. If no endpoint came from the peer through {@link #meet}, the peer uses the
     * route's MTU, so this end must not lower its own.
     */
    CmTuning forCm() {
        return new CmTuning(
                options.get(Option.TRAFFIC_CLASS),
                flowLabel(),
                options.get(Option.HOP_LIMIT),
                remote == null ? Option.MTU.defaultValue() : Math.min(own().mtu(), remote.mtu()),
                options.get(Option.RNR_TIMER),
                options.get(Option.ACK_TIMEOUT),
                options.get(Option.RETRY_COUNT),
                rnrRetries,
                oneSided());
    }

    @Override
    public String toString() {
        return "queue pair " + number + " on " + local + (remote == null ? "" : ", to " + remote);
    }
}
