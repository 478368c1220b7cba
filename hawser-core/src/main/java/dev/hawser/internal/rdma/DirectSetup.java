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
 * Moves a queue pair through RTR to RTS from the two endpoints alone.
 *
 * @param justReached a peer whose MAC address the kernel knows, so that RTR will not block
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
