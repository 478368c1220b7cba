package dev.hawser.internal.peer;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Peer;
import dev.hawser.internal.connection.Backoff;
import dev.hawser.internal.connection.ConnectionState;
import dev.hawser.internal.connection.LoopResources;
import dev.hawser.internal.connection.Negotiated;
import dev.hawser.internal.handshake.ClientHandshake;
import dev.hawser.internal.handshake.HandshakeResult;
import dev.hawser.internal.handshake.Identity;
import dev.hawser.internal.handshake.ListeningPort;
import dev.hawser.internal.handshake.NodeServices;
import dev.hawser.internal.handshake.PortHandler;
import dev.hawser.internal.handshake.Redial;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.owner.Evictable;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.text.Addresses;
import dev.hawser.internal.text.PeerText;
import dev.hawser.internal.tls.TlsSettings;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one connection to a named peer. It has at most one dial or one connection at a time.
 *
 * <p>Both ends dial, so a tie-break is needed. If a hello arrives after this end has sent its own, the end with the
 * greater incarnation refuses the incoming hello. The other end admits it and drops its own dial. A hello that arrives
 * while there is a connection replaces that connection only if the other end has restarted.
 */
public final class PeerState extends Owner implements Evictable, PortHandler {
    private final NodeServices node;
    private final Identity identity;
    private final Routes routes;
    private final Consumer<Peer.Event> handler;
    private final PeerHandle handle;
    private final Backoff backoff;
    private final Timer retry = timer(this::dial);

    /** What each route's remote end was found to be at its last dial. */
    private final Map<InetSocketAddress, List<InetAddress>> resolved = new HashMap<>();

    private @Nullable ClientHandshake dial;
    private @Nullable Attempt current;
    private @Nullable Long lastIncarnation;
    private int dials;

    /** The attempt whose Up has been reported, and whose Down has not. */
    private @Nullable Attempt announced;

    private PeerState(NodeServices node, String name, Routes routes, Options options, Consumer<Peer.Event> handler) {
        super(node.firstLoop().loop(), "peer");
        List<InetAddress> rails =
                Addresses.literals(options.get(Option.RDMA_ADDRESS)).orElseThrow();
        this.node = node;
        this.identity = new Identity(options, name, node.nextIncarnation(), rails.isEmpty() ? routes.rails() : rails);
        this.routes = routes;
        this.handler = handler;
        this.handle = new PeerHandle(this, name, options);
        this.backoff = Backoff.forLinks(node.firstLoop());
    }

    /** Starts a link, from any thread. {@code ports} owns the ports that links share. */
    public static Peer open(
            NodeServices node,
            Owner ports,
            String name,
            List<Peer.Route> routes,
            Options options,
            Consumer<Peer.Event> handler)
            throws HawserException {
        if (name.isEmpty()
                || name.getBytes(StandardCharsets.UTF_8).length > 255
                || !name.equals(PeerText.printable(name))) {
            throw new IllegalArgumentException("a link's name must be 1 to 255 bytes of printable text");
        }
        Routes parsed = Routes.parse(routes);
        // Either end may be the one that dials, so both always show a certificate with the name that the other expects.
        Options named = TlsSettings.of(options).isPresent()
                        && options.get(Option.TLS_PEER_NAME).isEmpty()
                ? options.toBuilder()
                        .set(Option.TLS_PEER_NAME, parsed.remoteHosts())
                        .build()
                : options;
        ListeningPort.checkSecurity(node, named);
        PeerState link = new PeerState(node, name, parsed, named, Objects.requireNonNull(handler, "handler"));
        if (!node.links().tryAdopt(link)) {
            throw new HawserException.Closed("the node is closed", null);
        }
        link.loop().execute(() -> link.guarded(() -> link.start(ports)));
        return link.handle;
    }

    @Override
    public AutoCloseable item() {
        return handle;
    }

    @Override
    public Identity identity() {
        return identity;
    }

    @Override
    public Optional<String> refusal(Negotiated negotiated) {
        long theirs = negotiated.peer().incarnation();
        if (!isOpen()) {
            return Optional.of("the link is being deleted");
        }
        InetAddress from = negotiated.remote().getAddress();
        if (!routes.hasRemote(from) && resolved.values().stream().noneMatch(addresses -> addresses.contains(from))) {
            return Optional.of("the link '" + identity.link() + "' has no route to "
                    + Addresses.format(negotiated.remote().getAddress()));
        }
        if (current != null && isSameOrEarlier(theirs, current.incarnation)) {
            // Either this hello is a late one, or the other end has lost the connection and this end has yet to notice.
            current.connection.ifPresent(ConnectionState::checkPeer);
            return Optional.of("the link is connected already");
        }
        return dial != null && dial.mayHaveSentHello() && identity.incarnation() > theirs
                ? Optional.of("the other end's own dial takes precedence")
                : Optional.empty();
    }

    @Override
    public void admit(HandshakeResult handshake, Runnable done) {
        // Check again: the link's state may have changed while the handshake was writing its last frame.
        if (refusal(handshake.negotiated()).isPresent()) {
            done.run();
        } else {
            connect(handshake, done);
        }
    }

    @Override
    public void evict(String why) {
        handle.shut(why);
        Evictable.super.evict(why);
    }

    @Override
    protected void stop() {
        handle.shut();
        // The application never got this connection, so abort it: the other end must not see a clean close.
        if (current != null && !current.equals(announced)) {
            current.connection.ifPresent(unseen -> unseen.handle().abort());
        }
    }

    @Override
    protected void release() {
        if (announced != null) {
            announceDown(announced, new HawserException.Closed("the link '" + identity.link() + "' was closed", null));
        }
    }

    @Override
    protected String state() {
        return !isOpen() ? "closing" : handle.connection().isPresent() ? "up" : "connecting";
    }

    @Override
    protected String detail() {
        return identity.link();
    }

    /**
     * Returns whether {@code incarnation} equals {@code than} or is less than 2^32 below it. A node counts its links'
     * incarnations up from a random 64-bit number, so those of a restarted node are almost never in that range.
     */
    private static boolean isSameOrEarlier(long incarnation, long than) {
        return (than - incarnation) >>> Integer.SIZE == 0;
    }

    private void start(Owner ports) {
        for (InetSocketAddress local : routes.locals()) {
            if (isOpen()) {
                adopt(new PortShare(node, ports, local, this, this::emit)).take();
            }
        }
        dial();
    }

    private void dial() {
        if (!isOpen()) {
            return;
        }
        int number = ++dials;
        Redial.Route target = routes.targets().get((number - 1) % routes.pairs().size());
        LoopResources resources = node.firstLoop();
        dial = new ClientHandshake(resources, target.remote(), target.from(), identity, new ClientHandshake.Caller() {
            @Override
            public void resolved(List<InetAddress> addresses) {
                resolved.put(target.remote(), addresses);
            }

            @Override
            public void succeeded(HandshakeResult handshake) {
                dial = null;
                connect(handshake, () -> {});
            }

            @Override
            public void failed(HawserException error) {
                if (dial != null && dials == number) {
                    dial = null;
                    retryAfter(error);
                }
            }
        });
        dial.start(this);
    }

    private void connect(HandshakeResult handshake, Runnable done) {
        retry.cancel();
        ClientHandshake loser = dial;
        dial = null;
        if (loser != null) {
            loser.close();
        }
        if (current != null) {
            HawserException replaced =
                    new HawserException.Lost("the other end of the link '" + identity.link() + "' has restarted", null);
            current.connection.ifPresent(old -> old.abortSoon(replaced));
        }
        Attempt attempt = new Attempt(handshake.negotiated().peer().incarnation(), done);
        current = attempt;
        attempt.connection = handshake.connect(node, node.nextLoop(), this, routes.targets(), attempt);
    }

    private void retryAfter(HawserException cause) {
        if (isOpen()) {
            long delayNs = backoff.nextNs();
            retry.after(delayNs);
            emit(new Peer.Retrying(cause, Duration.ofNanos(delayNs)));
        }
    }

    private void onOpened(Attempt attempt, ConnectionState connection) {
        if (!attempt.equals(current) || !isOpen()) {
            return;
        }
        if (announced != null) {
            // The replaced connection is still closing its queue pair, and its Down must be reported before this Up.
            attempt.waitsForDown = true;
            return;
        }
        boolean restarted = lastIncarnation != null && lastIncarnation != attempt.incarnation;
        lastIncarnation = attempt.incarnation;
        announced = attempt;
        handle.setConnection(connection.handle());
        emit(new Peer.Up(connection.handle(), restarted));
    }

    private void onEnded(Attempt attempt, HawserException cause) {
        boolean wasUp = attempt.equals(announced);
        if (wasUp) {
            announceDown(attempt, cause);
        }
        if (!attempt.equals(current)) {
            if (wasUp && current != null && current.waitsForDown) {
                onOpened(current, current.connection.orElseThrow());
            }
            return;
        }
        current = null;
        // Reset the backoff only if messages got through: coming up does not show that a connection works.
        if (attempt.connection.filter(ConnectionState::carriedMessages).isPresent()) {
            backoff.reset();
        }
        if (!wasUp) {
            retryAfter(cause);
        } else if (isOpen()) {
            retry.after(backoff.nextNs());
        }
    }

    private void announceDown(Attempt attempt, HawserException cause) {
        announced = null;
        handle.setConnection(null);
        emit(new Peer.Down(attempt.connection.orElseThrow().handle(), cause));
    }

    private void emit(Peer.Event event) {
        handle.note(event);
        try {
            handler.accept(event);
        } catch (Throwable e) {
            loop().errors().report("a peer's event handler failed", e);
        }
    }

    /** One connection of the link. Its callbacks run on the connection's loop, and post to the link's loop. */
    private final class Attempt implements ConnectionState.Opening {
        final long incarnation;
        final Runnable handshakeDone;
        Optional<ConnectionState> connection = Optional.empty();
        boolean waitsForDown;

        Attempt(long incarnation, Runnable handshakeDone) {
            this.incarnation = incarnation;
            this.handshakeDone = handshakeDone;
        }

        @Override
        public void opened(ConnectionState opened) {
            handshakeDone.run();
            post(() -> onOpened(this, opened));
            opened.whenClosed(() -> post(() -> onEnded(this, opened.endReason())));
        }

        @Override
        public void failed(HawserException error) {
            handshakeDone.run();
            post(() -> onEnded(this, error));
        }

        private void post(Runnable step) {
            loop().execute(() -> guarded(step));
        }
    }
}
