package dev.hawser.internal.pipe;

import dev.hawser.HawserException;
import dev.hawser.internal.connection.Negotiated;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.handshake.ConnectionLimits;
import dev.hawser.internal.handshake.HandshakeResult;
import dev.hawser.internal.handshake.NodeServices;
import dev.hawser.internal.handshake.Identity;
import dev.hawser.internal.handshake.ListeningPort;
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

/** A listening port, and the owner of the clients that it has greeted and that its user has yet to take. */
public final class PipeListener extends Owner implements Evictable, PortHandler {
    private final NodeServices node;
    private final ListeningPort port;
    private final PipeTerms terms;
    private final Identity identity;
    private final ConnectionLimits limits;
    private final Runnable onArrival;
    private final Queue<Arrival> arrivals = new ArrayDeque<>();

    private PipeListener(NodeServices node, ListeningPort port, PipeTerms terms, Runnable onArrival) {
        super(port.loop(), "listener");
        this.node = node;
        this.port = port;
        this.terms = terms;
        this.identity = Identity.plain(terms.options(), node.incarnation());
        this.limits = new ConnectionLimits(loop(), terms.options());
        this.onArrival = onArrival;
    }

    static PipeListener open(NodeServices node, InetSocketAddress local, PipeTerms terms, Runnable onArrival)
            throws HawserException {
        ListeningPort port = ListeningPort.bind(node, node.links(), local, terms.options());
        PipeListener listener = new PipeListener(node, port, terms, onArrival);
        port.serveAlone(node.links(), listener);
        return listener;
    }

    public InetSocketAddress address() {
        return port.address();
    }

    public boolean hasArrivals() {
        return isOpen() && !arrivals.isEmpty();
    }

    /** Returns the next client, which from now on outlives the listener. The caller must open or abandon it. */
    public Arrival take() {
        Arrival next = arrivals.remove();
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
        arrive(agreed.local(), handshake.socket(), agreed, new byte[0], done);
    }

    @Override
    public Optional<PlainPeerPolicy> plainPeerPolicy() {
        return terms.allowPlain()
                ? Optional.of(new PlainPeerPolicy(terms.plainAfterNs(), this::admitPlain))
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

    private void admitPlain(PlainPeerPolicy.PlainPeer stranger) {
        StreamSocket socket = stranger.socket().handle();
        String peer = Addresses.format(socket.remoteAddress());
        Optional<String> full = limits.refusal(socket.remoteAddress().getAddress(), arrivals.size());
        try {
            if (full.isPresent()) {
                port.report(new HawserException.Refused(peer + " was refused: " + full.get(), null), false);
            } else {
                arrive(socket.localAddress(), stranger.socket(), null, stranger.heard(), port.upgrading());
            }
        } catch (FabricException e) {
            port.report(Failures.opening("could not take the connection from " + peer, e), false);
        }
    }

    private void arrive(
            InetSocketAddress local,
            HandleOwner<StreamSocket> socket,
            @Nullable Negotiated agreed,
            byte[] heard,
            Runnable settled) {
        Runnable ended = limits.enter(socket.handle().remoteAddress().getAddress());
        Arrival arrival =
                adopt(new Arrival(node, port, local, socket, agreed, heard, terms.plainAfterNs() > 0, settled, ended));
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
