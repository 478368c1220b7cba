package dev.hawser.internal.peer;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Peer;
import dev.hawser.internal.connection.Backoff;
import dev.hawser.internal.connection.Link;
import dev.hawser.internal.connection.Site;
import dev.hawser.internal.connection.Terms;
import dev.hawser.internal.handshake.Dial;
import dev.hawser.internal.handshake.Greeted;
import dev.hawser.internal.handshake.Host;
import dev.hawser.internal.handshake.Identity;
import dev.hawser.internal.handshake.Redial;
import dev.hawser.internal.handshake.Tenant;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.owner.Evictable;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.text.Addresses;
import dev.hawser.internal.text.PeerText;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one connection to a named peer. It has at most one dial or one connection at a time.
 *
 * <p>The tie-break: a hello that arrives while this end's own dial has spoken is refused by the end with the greater
 * incarnation, and admitted by the other, which drops its dial. A hello that arrives while there is a connection
 * replaces it only if the other end has restarted.
 */
public final class NamedLink extends Owner implements Evictable, Tenant {
    private final Host host;
    private final Identity identity;
    private final Routes routes;
    private final Consumer<Peer.Event> handler;
    private final PeerHandle handle;
    private final Backoff backoff;
    private final Timer retry = timer(this::dial);
    private @Nullable Dial dial;
    private @Nullable Attempt current;
    private @Nullable Long lastIncarnation;
    private int dials;

    /** The attempt whose Up has been reported, and whose Down has not. */
    private @Nullable Attempt announced;

    private NamedLink(Host host, String name, Routes routes, Options options, Consumer<Peer.Event> handler) {
        super(host.firstSite().loop(), "peer");
        List<InetAddress> rails =
                Addresses.literals(options.get(Option.RDMA_ADDRESS)).orElseThrow();
        this.host = host;
        this.identity = new Identity(options, name, host.nextIncarnation(), rails.isEmpty() ? routes.rails() : rails);
        this.routes = routes;
        this.handler = handler;
        this.handle = new PeerHandle(this, name, options);
        this.backoff = Backoff.forLinks(host.firstSite());
    }

    /** Starts a link, from any thread. {@code ports} owns the ports that links share. */
    public static Peer open(
            Host host, Owner ports, String name, List<Peer.Route> routes, Options options, Consumer<Peer.Event> handler)
            throws HawserException {
        if (name.isEmpty()
                || name.getBytes(StandardCharsets.UTF_8).length > 255
                || !name.equals(PeerText.printable(name))) {
            throw new IllegalArgumentException("a link's name must be 1 to 255 bytes of printable text");
        }
        NamedLink link =
                new NamedLink(host, name, Routes.parse(routes), options, Objects.requireNonNull(handler, "handler"));
        if (!host.links().tryAdopt(link)) {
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
    public Optional<String> refusal(Terms terms) {
        long theirs = terms.peer().incarnation();
        if (!isOpen()) {
            return Optional.of("the link is being deleted");
        }
        if (!routes.hasRemote(terms.remote().getAddress())) {
            return Optional.of("the link '" + identity.link() + "' has no route to "
                    + Addresses.format(terms.remote().getAddress()));
        }
        if (current != null && isSameOrEarlier(theirs, current.incarnation)) {
            // Either this hello is a late one, or the other end has lost the connection and this end has yet to notice.
            current.link.ifPresent(Link::checkPeer);
            return Optional.of("the link is connected already");
        }
        return dial != null && dial.hasSpoken() && identity.incarnation() > theirs
                ? Optional.of("the other end's own dial takes precedence")
                : Optional.empty();
    }

    @Override
    public void admit(Greeted greeted, Runnable done) {
        // Asked again, because writing the verdict may have taken time.
        if (refusal(greeted.terms()).isPresent()) {
            done.run();
        } else {
            connect(greeted, done);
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
        // Nobody was given this connection, so its other end must not take the close for a clean one.
        if (current != null && !current.equals(announced)) {
            current.link.ifPresent(unseen -> unseen.handle().abort());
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

    /** A node counts its links' incarnations up from a random number, so another node's are all but never this close. */
    private static boolean isSameOrEarlier(long incarnation, long than) {
        return (than - incarnation) >>> Integer.SIZE == 0;
    }

    private void start(Owner ports) {
        for (InetSocketAddress local : routes.locals()) {
            if (isOpen()) {
                adopt(new PortHold(host, ports, local, this, this::emit)).take();
            }
        }
        dial();
    }

    private void dial() {
        if (!isOpen()) {
            return;
        }
        int number = ++dials;
        Redial.Target target =
                routes.targets().get((number - 1) % routes.pairs().size());
        Site site = host.firstSite();
        dial = new Dial(site, target.remote(), target.from(), identity, new Dial.Caller() {
            @Override
            public void greeted(Greeted greeted) {
                dial = null;
                connect(greeted, () -> {});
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

    private void connect(Greeted greeted, Runnable done) {
        retry.cancel();
        Dial loser = dial;
        dial = null;
        if (loser != null) {
            loser.close();
        }
        if (current != null) {
            HawserException replaced =
                    new HawserException.Lost("the other end of the link '" + identity.link() + "' has restarted", null);
            current.link.ifPresent(old -> old.abortSoon(replaced));
        }
        Attempt attempt = new Attempt(greeted.terms().peer().incarnation(), done);
        current = attempt;
        attempt.link = greeted.connect(host, host.nextSite(), this, routes.targets(), attempt);
    }

    private void retryAfter(HawserException cause) {
        if (isOpen()) {
            long delayNs = backoff.nextNs();
            retry.after(delayNs);
            emit(new Peer.Retrying(cause, Duration.ofNanos(delayNs)));
        }
    }

    private void onOpened(Attempt attempt, Link link) {
        if (!attempt.equals(current) || !isOpen()) {
            return;
        }
        if (announced != null) {
            // A replaced connection is still letting go of its queue pair, and its Down has to come first.
            attempt.waitsForDown = true;
            return;
        }
        boolean restarted = lastIncarnation != null && lastIncarnation != attempt.incarnation;
        lastIncarnation = attempt.incarnation;
        announced = attempt;
        handle.setConnection(link.handle());
        emit(new Peer.Up(link.handle(), restarted));
    }

    private void onEnded(Attempt attempt, HawserException cause) {
        boolean wasUp = attempt.equals(announced);
        if (wasUp) {
            announceDown(attempt, cause);
        }
        if (!attempt.equals(current)) {
            if (wasUp && current != null && current.waitsForDown) {
                onOpened(current, current.link.orElseThrow());
            }
            return;
        }
        current = null;
        // A connection that comes up and carries nothing proves nothing.
        if (attempt.link.filter(Link::carriedMessages).isPresent()) {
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
        emit(new Peer.Down(attempt.link.orElseThrow().handle(), cause));
    }

    private void emit(Peer.Event event) {
        handle.note(event);
        try {
            handler.accept(event);
        } catch (Throwable e) {
            loop().errors().report("a peer's event handler failed", e);
        }
    }

    /** One connection, which reports from its own loop. */
    private final class Attempt implements Link.Opening {
        final long incarnation;
        final Runnable handshakeDone;
        Optional<Link> link = Optional.empty();
        boolean waitsForDown;

        Attempt(long incarnation, Runnable handshakeDone) {
            this.incarnation = incarnation;
            this.handshakeDone = handshakeDone;
        }

        @Override
        public void opened(Link opened) {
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
