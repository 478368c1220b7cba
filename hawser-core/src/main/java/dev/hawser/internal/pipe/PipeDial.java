package dev.hawser.internal.pipe;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.connection.ConnectionState;
import dev.hawser.internal.connection.LoopResources;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.handshake.ClientHandshake;
import dev.hawser.internal.handshake.HandshakeResult;
import dev.hawser.internal.handshake.NodeServices;
import dev.hawser.internal.handshake.Identity;
import dev.hawser.internal.handshake.Redial;
import dev.hawser.internal.handshake.PlainPeerPolicy;
import dev.hawser.internal.owner.HandleOwner;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Addresses;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Opens a pipe to a server. If that turns out not to speak Hawser, it has heard a hello, so it is dialled again. */
final class PipeDial implements Pipe.Attempt, ClientHandshake.Caller, ConnectionState.Opening {
    private static final long LONGEST_PROBE_NS = 15_000_000_000L;

    private final NodeServices node;
    private final LoopResources resources;
    private final PlainServers plainServers;
    private final InetSocketAddress target;
    private final @Nullable InetSocketAddress from;
    private final PipeTerms terms;
    private final Pipe.Events events;
    private final long startNs;
    private Runnable abandon = () -> {};

    PipeDial(
            NodeServices node,
            PlainServers plainServers,
            InetSocketAddress target,
            @Nullable InetSocketAddress from,
            PipeTerms terms,
            Pipe.Events events) {
        this.node = node;
        this.resources = node.firstLoop();
        this.plainServers = plainServers;
        this.target = target;
        this.from = from;
        this.terms = terms;
        this.events = events;
        this.startNs = resources.loop().tick();
    }

    void start() {
        if (!terms.allowPlain()) {
            dial(null);
        } else if (terms.plainAfterNs() == 0 || plainServers.has(target, startNs)) {
            dial(new PlainPeerPolicy(0, this::openPlain));
        } else {
            // The second dial needs its share of the time.
            dial(new PlainPeerPolicy(Math.min(terms.plainAfterNs(), leftNs() / 2), this::onStranger));
        }
    }

    @Override
    public void abandon() {
        abandon.run();
    }

    @Override
    public void succeeded(HandshakeResult handshake) {
        handshake.connect(
                        node,
                        resources,
                        node.links(),
                        List.of(new Redial.Route(handshake.negotiated().remote(), fromAddress())),
                        this)
                .ifPresent(connection -> abandon = connection.handle()::abort);
    }

    @Override
    public void opened(ConnectionState connection) {
        LinkPipe.open(connection, events);
    }

    @Override
    public void failed(HawserException error) {
        events.onFailed(error);
    }

    private void dial(@Nullable PlainPeerPolicy plainPeers) {
        Options options = terms.options().toBuilder()
                .set(Option.HANDSHAKE_TIMEOUT, Duration.ofNanos(leftNs()))
                .build();
        ClientHandshake dial = new ClientHandshake(resources, target, fromAddress(), Identity.plain(options, node.incarnation()), this);
        dial.setFromPort(from == null ? 0 : from.getPort());
        if (plainPeers != null) {
            dial.setPlainPeerPolicy(plainPeers);
        }
        abandon = dial::close;
        if (!dial.start(node.links())) {
            failed(new HawserException.Closed("the event loop is shutting down", null));
        }
    }

    private long leftNs() {
        long spentNs = resources.loop().nowNs() - startNs;
        return Math.max(
                10_000_000, terms.options().get(Option.HANDSHAKE_TIMEOUT).toNanos() - spentNs);
    }

    private @Nullable InetAddress fromAddress() {
        return from != null
                ? from.getAddress()
                : Addresses.literal(terms.options().get(Option.FROM)).orElse(null);
    }

    /** Frees the local port as soon as the socket closes, in case it is a fixed one. */
    static void resetOnClose(HandleOwner<StreamSocket> socket) {
        try {
            socket.handle().resetOnClose();
        } catch (FabricException e) {
            socket.loop().errors().report("a socket could not be reset, and is closed instead", e);
        }
    }

    private void onStranger(PlainPeerPolicy.PlainPeer server) {
        if (server.evidence() == PlainPeerPolicy.Evidence.SILENCE) {
            SilenceProbe probe = new SilenceProbe(resources);
            abandon = probe::close;
            probe.start(node.links(), server, Math.min(leftNs() / 2, LONGEST_PROBE_NS), this::onProbed);
        } else {
            resetOnClose(server.socket());
            // A Hawser server that is stopping hangs up too, and it takes no time to find that out again.
            dialPlain(server.evidence() != PlainPeerPolicy.Evidence.HANG_UP);
        }
    }

    private void onProbed(SilenceProbe.Finding finding) {
        switch (finding) {
            // Silence no longer counts, but the magic may have been a slow echo of this end's own.
            case HAWSER -> dial(new PlainPeerPolicy(2 * leftNs(), this::onStranger));
            case ORDINARY -> dialPlain(true);
            case NONE ->
                failed(new HawserException.Closed(
                        "the handshake with " + Addresses.format(target) + " was closed by this end", null));
        }
    }

    private void dialPlain(boolean remember) {
        if (remember) {
            plainServers.add(target, resources.loop().nowNs());
        }
        dial(new PlainPeerPolicy(0, this::openPlain));
    }

    private void openPlain(PlainPeerPolicy.PlainPeer stranger) {
        StreamSocket socket = stranger.socket().handle();
        try {
            SocketPipe pipe = new SocketPipe(resources, socket.localAddress(), socket.remoteAddress(), events);
            if (terms.plainAfterNs() > 0) {
                pipe.screen((_, _) -> {
                    plainServers.remove(target);
                    return false;
                });
            }
            pipe.open(node.links(), stranger.socket(), stranger.heard());
        } catch (FabricException e) {
            failed(Failures.opening("could not reach " + Addresses.format(target), e));
        }
    }
}
