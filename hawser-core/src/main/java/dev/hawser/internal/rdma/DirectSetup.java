package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Gid;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.Endpoint;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * Connects a queue pair without RDMA-CM: moves it through RTR to RTS using only the two endpoints.
 *
 * @param justReached the GID of a peer that has just answered. The kernel knows its MAC address, so the transition to
 *     RTR will not block and can run on the loop.
 */
public record DirectSetup(Optional<Gid> justReached) implements Setup {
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

    /** Runs {@code connected}, now or later, when the queue pair can send. */
    public void connect(QueuePair queuePair, Endpoint peer, Runnable connected) throws FabricException {
        Addressing addressing = queuePair.addressing();
        addressing.meet(peer);
        Transition toReceive = addressing.toReceive();
        SlowTransition.Next finish = () -> {
            queuePair.move(addressing.toSend());
            connected.run();
        };
        if (peer.infiniband() || justReached.equals(Optional.of(peer.gid()))) {
            queuePair.move(toReceive);
            finish.run();
        } else {
            SlowTransition.start(queuePair, toReceive, finish);
        }
    }
}
