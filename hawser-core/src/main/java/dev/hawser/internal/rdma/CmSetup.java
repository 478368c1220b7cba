package dev.hawser.internal.rdma;

import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.CmTuning;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.Endpoint;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.Optional;
import java.util.function.Consumer;

/** Connects a queue pair through RDMA-CM, from a local IP address. The caller's deadline covers every step. */
record CmSetup(InetAddress address) implements Setup {
    /**
     * How many times to let RDMA-CM pick a port. On iWARP, a port that it picks as free may be in use by a TCP socket.
     */
    static final int PORT_ATTEMPTS = 8;

    @Override
    public void answer(
            QueuePair queuePair, Control.Offer offer, long token, Consumer<Optional<InetSocketAddress>> ready)
            throws FabricException {
        CmTuning tuning = meet(queuePair, offer.endpoint());
        CmEvents events = queuePair.local().device().devices().cmEvents();
        CmAccept hold = queuePair.adopt(new CmAccept(queuePair, events, token, tuning));
        ready.accept(Optional.of(new InetSocketAddress(address, hold.listen(address))));
    }

    @Override
    public void connect(QueuePair queuePair, Control.Answer answer, Runnable connected) throws FabricException {
        CmTuning tuning = meet(queuePair, answer.endpoint());
        InetSocketAddress server = answer.cm()
                .orElseThrow(() -> new FabricException("RDMA-CM", Errno.EINVAL, "the server named no address"));
        new CmDial(queuePair, address, withLocalScope(server), CmEvent.dataOf(answer.token()), tuning, connected)
                .start();
    }

    private static CmTuning meet(QueuePair queuePair, Endpoint peer) throws FabricException {
        queuePair.addressing().meet(peer);
        return queuePair.addressing().forCm();
    }

    /**
     * Adds the local scope id to a link-local server address. The scope is not sent, since only this end can know it.
     */
    private InetSocketAddress withLocalScope(InetSocketAddress server) {
        if (address instanceof Inet6Address own
                && server.getAddress() instanceof Inet6Address ip
                && ip.isLinkLocalAddress()) {
            try {
                return new InetSocketAddress(
                        Inet6Address.getByAddress(null, ip.getAddress(), own.getScopeId()), server.getPort());
            } catch (UnknownHostException e) {
                throw new AssertionError("16 bytes are always an address", e);
            }
        }
        return server;
    }
}
