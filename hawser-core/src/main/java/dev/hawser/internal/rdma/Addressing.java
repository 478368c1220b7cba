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

/** Both ends' addresses and numbers for one queue pair, and what follows from them. */
final class Addressing {
    private final LocalPort local;
    private final Duty duty;
    private final Options options;
    private final int psn;
    private final int receiveDepth;
    private @Nullable Endpoint remote;
    private int number = -1;

    Addressing(LocalPort local, Duty duty, Options options, int psn, int receiveDepth) {
        this.local = local;
        this.duty = duty;
        this.options = options;
        this.psn = psn & 0xffffff;
        this.receiveDepth = receiveDepth;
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
                duty.reads(device));
    }

    void meet(Endpoint peer) throws FabricException {
        Endpoint own = own();
        if (!own.network().equals(peer.network())) {
            throw new FabricException(
                    "connect " + own + " to " + peer,
                    Errno.ENETUNREACH,
                    "one is on " + own.network() + " and the other on " + peer.network());
        }
        if (duty.isOneSided() && Math.min(own.reads(), peer.reads()) == 0) {
            throw new FabricException("connect " + own + " to " + peer, Errno.EOPNOTSUPP, "one has no RDMA READ");
        }
        remote = peer;
    }

    /** The read depths count only once it has {@linkplain #meet met} its peer. */
    OneSided oneSided() {
        DeviceInfo device = local.device().info();
        return duty.oneSided(device, Math.min(duty.reads(device), remote == null ? 0 : remote.reads()));
    }

    /** The first packet's number is random, so it serves as a random label too. */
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
                duty.rnrRetries(),
                oneSided().readsIssued());
    }

    /** A peer that has not been met takes the route's MTU, so this end must too. */
    CmTuning forCm() {
        return new CmTuning(
                options.get(Option.TRAFFIC_CLASS),
                flowLabel(),
                options.get(Option.HOP_LIMIT),
                remote == null ? Option.MTU.defaultValue() : Math.min(own().mtu(), remote.mtu()),
                options.get(Option.RNR_TIMER),
                options.get(Option.ACK_TIMEOUT),
                options.get(Option.RETRY_COUNT),
                duty.rnrRetries(),
                oneSided());
    }

    @Override
    public String toString() {
        return "queue pair " + number + " on " + local + (remote == null ? "" : ", to " + remote);
    }
}
