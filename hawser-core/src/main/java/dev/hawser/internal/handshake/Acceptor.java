package dev.hawser.internal.handshake;

import dev.hawser.AcceptFilter;
import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Options;
import dev.hawser.internal.connection.ConnectionState;
import dev.hawser.internal.connection.Negotiated;
import dev.hawser.internal.owner.Evictable;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.text.Addresses;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Optional;

/**
 * A listener that is not a named link. It owns its port and the connections that await {@code accept}, and decides
 * which clients to admit.
 */
public final class Acceptor extends Owner implements Evictable, PortHandler {
    private final NodeServices node;
    private final Identity identity;
    private final ConnectionLimits limits;
    private final AcceptFilter filter;
    private final ListeningPort port;
    private final AcceptQueue queue;

    private int upgrading;

    private Acceptor(NodeServices node, Options options, AcceptFilter filter, ListeningPort port) {
        super(port.loop(), "listener");
        this.node = node;
        this.identity = Identity.plain(options, node.incarnation());
        this.limits = new ConnectionLimits(loop(), options);
        this.filter = filter;
        this.port = port;
        this.queue = new AcceptQueue(this, node.links(), port.address());
    }

    /** Binds a resolved address on the caller's thread, and starts accepting. */
    public static Listener open(NodeServices node, InetSocketAddress local, Options options, AcceptFilter filter)
            throws HawserException {
        ListeningPort.checkSecurity(node, options);
        ListeningPort port = ListeningPort.bind(node, node.links(), local, options);
        Acceptor acceptor = new Acceptor(node, options, filter, port);
        port.serveAlone(node.links(), acceptor, acceptor);
        return acceptor.queue;
    }

    @Override
    public AutoCloseable item() {
        return queue;
    }

    @Override
    public Identity identity() {
        return identity;
    }

    @Override
    public Optional<String> refusal(Negotiated negotiated) {
        Optional<String> full = limits.refusal(negotiated.remote().getAddress(), queue.waiting() + upgrading);
        if (full.isPresent()) {
            return full;
        }
        try {
            if (filter.admit(
                    negotiated.remote(),
                    negotiated.peer().name(),
                    negotiated.security().certificates())) {
                return Optional.empty();
            }
        } catch (Throwable e) {
            loop().errors().report("an accept filter failed, which refuses its client", e);
        }
        return Optional.of("the server's accept filter does not admit this client");
    }

    @Override
    public void admit(HandshakeResult handshake, Runnable done) {
        InetAddress client = handshake.negotiated().remote().getAddress();
        upgrading++;
        ConnectionState.Opening opening = new ConnectionState.Opening() {
            @Override
            public void opened(ConnectionState connection) {
                upgraded(done);
                queue.add(connection);
            }

            @Override
            public void failed(HawserException error) {
                upgraded(done);
                loop().execute(() -> port.report(error, false));
            }
        };
        handshake
                .connect(node, node.nextLoop(), this, List.of(), opening)
                .ifPresent(connection -> connection.whenClosed(limits.enter(client)));
    }

    @Override
    public void evict(String why) {
        queue.shut(why);
        Evictable.super.evict(why);
    }

    @Override
    protected void stop() {
        queue.shut(AcceptQueue.CLOSED);
    }

    @Override
    protected String detail() {
        return Addresses.format(port.address());
    }

    private void upgraded(Runnable done) {
        loop().execute(() -> upgrading--);
        done.run();
    }
}
