package dev.hawser.internal.rdma;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.Endpoint;
import java.net.InetSocketAddress;
import java.util.Optional;

/** Moves a queue pair through RTR to RTS from the two endpoints alone. */
record DirectSetup() implements Setup {
    @Override
    public Optional<InetSocketAddress> answer(QueuePair queuePair, Control.Offer offer, long token)
            throws FabricException {
        connect(queuePair, offer.endpoint());
        return Optional.empty();
    }

    @Override
    public void connect(QueuePair queuePair, Control.Answer answer, Runnable connected) throws FabricException {
        connect(queuePair, answer.endpoint());
        connected.run();
    }

    private static void connect(QueuePair queuePair, Endpoint peer) throws FabricException {
        queuePair.meet(peer);
        Endpoint own = queuePair.endpoint();
        LocalPort local = queuePair.local();
        Options options = queuePair.options();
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
                0);
        queuePair.move(new Transition.ReadyToReceive(
                route, Math.min(own.mtu(), peer.mtu()), peer.number(), peer.psn(), 0, options.get(Option.RNR_TIMER)));
        queuePair.move(new Transition.ReadyToSend(
                own.psn(), options.get(Option.ACK_TIMEOUT), options.get(Option.RETRY_COUNT), QueuePair.RNR_RETRIES, 0));
    }
}
