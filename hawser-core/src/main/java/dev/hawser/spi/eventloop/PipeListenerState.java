package dev.hawser.spi.eventloop;

import dev.hawser.HawserException;
import dev.hawser.Options;
import dev.hawser.internal.connection.Negotiated;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.handshake.ConnectionLimits;
import dev.hawser.internal.handshake.HandshakeResult;
import dev.hawser.internal.handshake.Identity;
import dev.hawser.internal.handshake.ListeningPort;
import dev.hawser.internal.handshake.NodeServices;
import dev.hawser.internal.handshake.PlainPeerPolicy;
import dev.hawser.internal.handshake.PortHandler;
import dev.hawser.internal.owner.Evictable;
import dev.hawser.internal.owner.HandleOwner;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Addresses;
import java.net.InetSocketAddress;
import java.util.ArrayDeque;
import java.util.Optional;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** Applies a listener's limits, and owns the arrivals that have not been taken. */
final class PipeListenerState extends Owner implements PipeListener, Evictable, PortHandler {
    private final NodeServices node;
    private final ListeningPort port;
    private final long plainPatienceNs;
    private final Identity identity;
    private final ConnectionLimits limits;
    private final Runnable onArrival;
    private final Queue<ArrivalState> arrivals = new ArrayDeque<>();

    private PipeListenerState(
            NodeServices node, ListeningPort port, Options options, long plainPatienceNs, Runnable onArrival) {
        super(port.loop(), "listener");
        this.node = node;
        this.port = port;
        this.plainPatienceNs = plainPatienceNs;
        this.identity = Identity.plain(options, node.incarnation());
        this.limits = new ConnectionLimits(loop(), options);
        this.onArrival = onArrival;
    }

    static PipeListenerState open(
            NodeServices node, InetSocketAddress local, Options options, long plainPatienceNs, Runnable onArrival)
            throws HawserException {
        ListeningPort.checkSecurity(node, options);
        ListeningPort port = ListeningPort.bind(node, node.links(), local, options);
        PipeListenerState listener = new PipeListenerState(node, port, options, plainPatienceNs, onArrival);
        port.serveAlone(node.links(), listener, listener);
        return listener;
    }

    @Override
    public InetSocketAddress address() {
        return port.address();
    }

    @Override
    public boolean hasArrivals() {
        return isOpen() && !arrivals.isEmpty();
    }

    @Override
    public Arrival take() {
        ArrivalState next = arrivals.remove();
        next.moveTo(node.links());
        return next;
    }

    @Override
    public Identity identity() {
        return identity;
    }

    @Override
    public Optional<String> refusal(Negotiated agreed) {
        return limits.refusal(agreed.remote().getAddress(), arrivals.size());
    }

    @Override
    public void admit(HandshakeResult handshake, Runnable done) {
        Negotiated agreed = handshake.negotiated();
        arrive(agreed.local(), handshake.socket(), agreed, null, done);
    }

    @Override
    public Optional<PlainPeerPolicy> plainPeerPolicy() {
        return plainPatienceNs >= 0
                ? Optional.of(new PlainPeerPolicy(plainPatienceNs, this::admitPlain))
                : Optional.empty();
    }

    @Override
    public void evict(String why) {
        close();
        onArrival.run();
    }

    @Override
    protected String detail() {
        return Addresses.format(address());
    }

    private void admitPlain(PlainPeerPolicy.PlainPeer client) {
        StreamSocket socket = client.socket().handle();
        String peer = Addresses.format(socket.remoteAddress());
        Optional<String> full = limits.refusal(socket.remoteAddress().getAddress(), arrivals.size());
        try {
            if (full.isPresent()) {
                port.report(new HawserException.Refused(peer + " was refused: " + full.get(), null), false);
            } else {
                arrive(socket.localAddress(), client.socket(), null, client, port.upgrading());
            }
        } catch (FabricException e) {
            port.report(Failures.opening("could not take the connection from " + peer, e), false);
        }
    }

    private void arrive(
            InetSocketAddress local,
            HandleOwner<StreamSocket> socket,
            @Nullable Negotiated agreed,
            PlainPeerPolicy.@Nullable PlainPeer plainPeer,
            Runnable handshakeDone) {
        Runnable connectionEnded = limits.enter(socket.handle().remoteAddress().getAddress());
        ArrivalState arrival =
                adopt(new ArrivalState(node, port, local, socket, agreed, plainPeer, handshakeDone, connectionEnded));
        try {
            socket.passTo(arrival);
        } catch (FabricException e) {
            arrival.close();
            port.report(
                    Failures.opening(
                            "could not take the connection from " + Addresses.format(arrival.remoteAddress()), e),
                    false);
            return;
        }
        arrivals.add(arrival);
        onArrival.run();
    }
}
