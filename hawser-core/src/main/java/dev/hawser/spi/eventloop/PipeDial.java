package dev.hawser.spi.eventloop;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.connection.ConnectionState;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.handshake.ClientHandshake;
import dev.hawser.internal.handshake.HandshakeResult;
import dev.hawser.internal.handshake.Identity;
import dev.hawser.internal.handshake.NodeServices;
import dev.hawser.internal.handshake.PlainPeerPolicy;
import dev.hawser.internal.handshake.Redial;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Addresses;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One attempt to open a pipe as a client: the handshake, and then the connection's upgrade. */
final class PipeDial implements Pipe.Attempt, ClientHandshake.Caller, ConnectionState.Opening {
    private final NodeServices node;
    private final InetSocketAddress target;
    private final @Nullable InetAddress from;
    private final Pipe.Events events;
    private final ClientHandshake handshake;
    private Runnable abandon;

    PipeDial(
            NodeServices node,
            InetSocketAddress target,
            @Nullable InetSocketAddress bound,
            Options options,
            Pipe.Events events) {
        this.node = node;
        this.target = target;
        this.from = bound != null
                ? bound.getAddress()
                : Addresses.literal(options.get(Option.FROM)).orElse(null);
        this.events = events;
        this.handshake =
                new ClientHandshake(node.firstLoop(), target, from, Identity.plain(options, node.incarnation()), this);
        this.abandon = handshake::close;
        handshake.setFromPort(bound == null ? 0 : bound.getPort());
    }

    void start(long plainPatienceNs, Consumer<PlainSocket> onPlainServer) {
        if (plainPatienceNs >= 0) {
            handshake.setPlainPeerPolicy(
                    new PlainPeerPolicy(plainPatienceNs, server -> handOver(server, onPlainServer)));
        }
        if (!handshake.start(node.links())) {
            failed(new HawserException.Closed("the event loop is shutting down", null));
        }
    }

    @Override
    public void abandon() {
        abandon.run();
    }

    @Override
    public void succeeded(HandshakeResult result) {
        List<Redial.Route> routes = List.of(new Redial.Route(result.negotiated().remote(), from));
        result.connect(node, node.firstLoop(), node.links(), routes, this)
                .ifPresent(connection -> abandon = connection.handle()::abort);
    }

    @Override
    public void opened(ConnectionState connection) {
        ConnectionPipe.open(connection, events);
    }

    @Override
    public void failed(HawserException error) {
        events.onFailed(error);
    }

    private void handOver(PlainPeerPolicy.PlainPeer server, Consumer<PlainSocket> to) {
        InetSocketAddress local;
        try {
            local = server.socket().handle().localAddress();
        } catch (FabricException e) {
            failed(Failures.opening("could not reach " + Addresses.format(target), e));
            return;
        }
        to.accept(new PlainSocket(node, server, local, null));
    }
}
