package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Gid;
import dev.hawser.internal.wire.Control;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.function.Consumer;

/** A way to connect a queue pair that is in INIT. What fails after a method has returned fails the queue pair. */
public sealed interface Setup permits DirectSetup, CmSetup {
    /**
     * Returns the way for a port and its IP address. {@code cmAsked} says that one of the ends wants RDMA-CM.
     * {@code justReached} is an address that has answered a moment ago, if there is one.
     */
    static Setup choose(LocalPort port, InetAddress address, boolean cmAsked, Optional<InetAddress> justReached) {
        return cmAsked || port.device().info().iwarp()
                ? new CmSetup(address)
                : new DirectSetup(justReached.map(Gid::of));
    }

    /**
     * Does the server's part, and tells {@code ready}, now or later, where the client must present {@code token} through
     * RDMA-CM, if it must.
     */
    void answer(QueuePair queuePair, Control.Offer offer, long token, Consumer<Optional<InetSocketAddress>> ready)
            throws FabricException;

    /** Does the client's part, and runs {@code connected}, now or later, when the queue pair can send. */
    void connect(QueuePair queuePair, Control.Answer answer, Runnable connected) throws FabricException;
}
