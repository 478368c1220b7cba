package dev.hawser.internal.handshake;

import dev.hawser.HawserException;
import dev.hawser.Listener;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.connection.Link;
import dev.hawser.internal.connection.Site;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.ListeningSocket;
import dev.hawser.internal.fabric.Poller;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.owner.Held;
import dev.hawser.internal.owner.Owner;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Addresses;
import dev.hawser.internal.wire.Control;
import java.net.InetSocketAddress;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A listening socket, and the owner of its handshakes and of the connections that await {@code accept}. */
public final class Acceptor extends Owner {
    private static final int ACCEPTS_PER_TURN = 16;
    private static final int BACKLOG = 4096;

    /** The pause after a failed accept, which is usually a lack of descriptors that only time cures. */
    private static final long PAUSE_NS = 100_000_000;

    /** With every place taken, a client that has been this slow to say hello makes way for the next. */
    private static final long SILENCE_NS = 1_000_000_000;

    private final Host host;
    private final Site site;
    private final Options options;
    private final InetSocketAddress address;
    private final AcceptQueue queue;
    private final Timer resume = timer(this::listen);

    /** The handshakes that have not yet passed their hellos, oldest first, with when each began. */
    private final Map<Welcome, Long> greeting = new LinkedHashMap<>();

    private @Nullable Held<ListeningSocket> socket;
    private int upgrading;
    private boolean listening;

    private Acceptor(Host host, Site site, Options options, InetSocketAddress address) {
        super(site.loop(), "listener");
        this.host = host;
        this.site = site;
        this.options = options;
        this.address = address;
        this.queue = new AcceptQueue(this, host.links(), address);
    }

    /** Binds a resolved address on the caller's thread, and starts accepting. */
    public static Listener open(Host host, Site site, InetSocketAddress local, Options options) throws HawserException {
        try {
            Held<ListeningSocket> socket = Held.own(
                    host.links(),
                    "listening-socket",
                    Addresses.format(local),
                    site.loop().fabric().listen(local, BACKLOG));
            Acceptor acceptor =
                    new Acceptor(host, site, options, socket.handle().localAddress());
            if (!host.links().tryAdopt(acceptor) || !socket.moveTo(acceptor)) {
                throw new HawserException.Closed("listen failed: the node is closed", null);
            }
            acceptor.loop().execute(() -> acceptor.start(socket));
            return acceptor.queue;
        } catch (FabricException e) {
            throw Failures.opening("could not listen on " + Addresses.format(local), e);
        }
    }

    /** Returns why a client that has said hello cannot be admitted now, if it cannot. */
    Optional<String> refusal() {
        int limit = options.get(Option.ACCEPT_QUEUE);
        return queue.waiting() + upgrading >= limit
                ? Optional.of(limit + " connections are waiting for the server to accept them (its accept-queue)")
                : Optional.empty();
    }

    void upgrading() {
        upgrading++;
    }

    Link.Opening opening() {
        return new Link.Opening() {
            @Override
            public void opened(Link link) {
                loop().execute(Acceptor.this::upgraded);
                queue.add(link);
            }

            @Override
            public void failed(HawserException error) {
                loop().execute(Acceptor.this::upgraded);
                report(error);
            }
        };
    }

    void report(HawserException error) {
        if (isOpen()) {
            loop().errors()
                    .warn(
                            "handshake " + error.getClass(),
                            "a handshake on " + detail() + " failed: " + error.getMessage());
        }
    }

    @Override
    protected void stop() {
        queue.shut();
    }

    @Override
    protected String detail() {
        return Addresses.format(address);
    }

    private void start(Held<ListeningSocket> bound) {
        socket = bound;
        listen();
    }

    private void upgraded() {
        upgrading--;
        listen();
    }

    private void listen() {
        if (!isOpen() || listening) {
            return;
        }
        try {
            Objects.requireNonNull(socket).watch(Poller.READABLE, _ -> guarded(this::accept));
            listening = true;
        } catch (FabricException e) {
            pauseAfter(e);
        }
    }

    /** Clients wait in the kernel's backlog meanwhile. */
    private void pause(long delayNs) {
        resume.after(delayNs);
        try {
            Objects.requireNonNull(socket).unwatch();
            listening = false;
        } catch (FabricException e) {
            loop().errors().report("a listener could not pause", e);
        }
    }

    private void pauseAfter(FabricException error) {
        loop().errors().warn("accept", "the listener on " + detail() + " pauses: " + error.getMessage());
        pause(PAUSE_NS);
    }

    private void accept() {
        loop().socketsBusy();
        try {
            for (int i = 0; i < ACCEPTS_PER_TURN && isOpen(); i++) {
                // Only at the first pass is a client known to be waiting, so only then does another make way.
                if (isFull() && (i > 0 || !makeWay())) {
                    return;
                }
                StreamSocket accepted = Objects.requireNonNull(socket).handle().accept();
                if (accepted == null) {
                    return;
                }
                welcome(Held.own(this, "socket", "from " + Addresses.format(accepted.remoteAddress()), accepted));
            }
        } catch (FabricException e) {
            pauseAfter(e);
        }
    }

    private boolean isFull() {
        return greeting.size() + upgrading >= options.get(Option.MAX_HANDSHAKES);
    }

    private boolean makeWay() {
        long waitedNs = greeting.isEmpty()
                ? 0
                : loop().nowNs() - greeting.values().iterator().next();
        if (waitedNs < SILENCE_NS) {
            pause(SILENCE_NS - waitedNs);
            return false;
        }
        Welcome oldest = greeting.keySet().iterator().next();
        String why = "it was too slow to say hello while " + options.get(Option.MAX_HANDSHAKES)
                + " handshakes were pending (max-handshakes)";
        oldest.refuse(
                Control.Cause.REFUSED, why, new HawserException.Limit(oldest.peer() + " was dropped: " + why, null));
        return true;
    }

    private void welcome(Held<StreamSocket> accepted) {
        Welcome welcome =
                adopt(new Welcome(this, host, site, options, accepted.handle().remoteAddress()));
        greeting.put(welcome, loop().nowNs());
        welcome.whenClosed(() -> {
            greeting.remove(welcome);
            listen();
        });
        welcome.start(accepted);
    }
}
