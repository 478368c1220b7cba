package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Gid;
import dev.hawser.internal.wire.Control;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.function.Consumer;

/** A way to connect a queue pair that is in INIT. An error after a method has returned fails the queue pair. */
public sealed interface Setup permits DirectSetup, CmSetup {
    /**
     * Chooses the set-up for a port and its IP address. {@code cmAsked} says that one of the ends wants RDMA-CM.
     * {@code justReached} is the peer's address if it has just answered, so that the kernel knows its MAC address.
     */
    static Setup choose(LocalPort port, InetAddress address, boolean cmAsked, Optional<InetAddress> justReached) {
        return cmAsked || port.device().info().iwarp()
                ? new CmSetup(address)
                : new DirectSetup(justReached.map(Gid::of));
    }

    /**
     * Does the server's part, and calls {@code ready} now or later. Its argument is the RDMA-CM address at which the
     * client must present {@code token}, or empty for a direct set-up.
     */
    void answer(QueuePair queuePair, Control.Offer offer, long token, Consumer<Optional<InetSocketAddress>> ready)
            throws FabricException;

    /** Does the client's part, and runs {@code connected}, now or later, when the queue pair can send. */
    void connect(QueuePair queuePair, Control.Answer answer, Runnable connected) throws FabricException;
}
