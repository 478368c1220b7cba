package dev.hawser.internal.rdma;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Gid;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.Endpoint;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * Moves a queue pair through RTR to RTS from the two endpoints alone.
 *
 * @param justReached a peer whose MAC address the kernel knows, so that RTR will not block
 */
record DirectSetup(Optional<Gid> justReached) implements Setup {
    @Override
    public void answer(
            QueuePair queuePair, Control.Offer offer, long token, Consumer<Optional<InetSocketAddress>> ready)
            throws FabricException {
        connect(queuePair, offer.endpoint(), () -> ready.accept(Optional.empty()));
    }

    @Override
    public void connect(QueuePair queuePair, Control.Answer answer, Runnable connected) throws FabricException {
        connect(queuePair, answer.endpoint(), connected);
    }

    private void connect(QueuePair queuePair, Endpoint peer, Runnable connected) throws FabricException {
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
                queuePair.flowLabel());
        Transition toReceive = new Transition.ReadyToReceive(
                route,
                Math.min(own.mtu(), peer.mtu()),
                peer.number(),
                peer.psn(),
                queuePair.oneSided().readsServed(),
                options.get(Option.RNR_TIMER));
        SlowTransition.Next finish = () -> {
            queuePair.move(new Transition.ReadyToSend(
                    own.psn(),
                    options.get(Option.ACK_TIMEOUT),
                    options.get(Option.RETRY_COUNT),
                    QueuePair.RNR_RETRIES,
                    queuePair.oneSided().readsIssued()));
            connected.run();
        };
        if (own.infiniband() || justReached.equals(Optional.of(peer.gid()))) {
            queuePair.move(toReceive);
            finish.run();
        } else {
            SlowTransition.start(queuePair, toReceive, finish);
        }
    }
}
