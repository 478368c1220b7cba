package dev.hawser.internal.pipe;

import dev.hawser.HawserException;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.connection.Link;
import dev.hawser.internal.connection.Site;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.StreamSocket;
import dev.hawser.internal.handshake.Dial;
import dev.hawser.internal.handshake.Greeted;
import dev.hawser.internal.handshake.Host;
import dev.hawser.internal.handshake.Identity;
import dev.hawser.internal.handshake.Redial;
import dev.hawser.internal.handshake.Strangers;
import dev.hawser.internal.owner.Held;
import dev.hawser.internal.report.Failures;
import dev.hawser.internal.text.Addresses;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Opens a pipe to a server. If that turns out not to speak Hawser, it has heard a hello, so it is dialled again. */
final class PipeDial implements Pipe.Attempt, Dial.Caller, Link.Opening {
    private static final long LONGEST_PROBE_NS = 15_000_000_000L;

    private final Host host;
    private final Site site;
    private final PlainServers plainServers;
    private final InetSocketAddress target;
    private final @Nullable InetSocketAddress from;
    private final PipeTerms terms;
    private final Pipe.Events events;
    private final long startNs;
    private Runnable abandon = () -> {};

    PipeDial(
            Host host,
            PlainServers plainServers,
            InetSocketAddress target,
            @Nullable InetSocketAddress from,
            PipeTerms terms,
            Pipe.Events events) {
        this.host = host;
        this.site = host.firstSite();
        this.plainServers = plainServers;
        this.target = target;
        this.from = from;
        this.terms = terms;
        this.events = events;
        this.startNs = site.loop().tick();
    }

    void start() {
        if (!terms.allowPlain()) {
            dial(null);
        } else if (terms.plainAfterNs() == 0 || plainServers.has(target, startNs)) {
            dial(new Strangers(0, this::openPlain));
        } else {
            // The second dial needs its share of the time.
            dial(new Strangers(Math.min(terms.plainAfterNs(), leftNs() / 2), this::onStranger));
        }
    }

    @Override
    public void abandon() {
        abandon.run();
    }

    @Override
    public void greeted(Greeted greeted) {
        greeted.connect(
                        host,
                        site,
                        host.links(),
                        List.of(new Redial.Target(greeted.terms().remote(), fromAddress())),
                        this)
                .ifPresent(link -> abandon = link.handle()::abort);
    }

    @Override
    public void opened(Link link) {
        LinkPipe.open(link, events);
    }

    @Override
    public void failed(HawserException error) {
        events.onFailed(error);
    }

    private void dial(@Nullable Strangers strangers) {
        Options options = terms.options().toBuilder()
                .set(Option.HANDSHAKE_TIMEOUT, Duration.ofNanos(leftNs()))
                .build();
        Dial dial = new Dial(site, target, fromAddress(), Identity.plain(options, host.incarnation()), this);
        dial.setFromPort(from == null ? 0 : from.getPort());
        if (strangers != null) {
            dial.setStrangers(strangers);
        }
        abandon = dial::close;
        if (!dial.start(host.links())) {
            failed(new HawserException.Closed("the event loop is shutting down", null));
        }
    }

    private long leftNs() {
        long spentNs = site.loop().nowNs() - startNs;
        return Math.max(
                10_000_000, terms.options().get(Option.HANDSHAKE_TIMEOUT).toNanos() - spentNs);
    }

    private @Nullable InetAddress fromAddress() {
        return from != null
                ? from.getAddress()
                : Addresses.literal(terms.options().get(Option.FROM)).orElse(null);
    }

    /** Frees the local port as soon as the socket closes, in case it is a fixed one. */
    static void resetOnClose(Held<StreamSocket> socket) {
        try {
            socket.handle().resetOnClose();
        } catch (FabricException e) {
            socket.loop().errors().report("a socket could not be reset, and is closed instead", e);
        }
    }

    private void onStranger(Strangers.Stranger server) {
        if (server.sign() == Strangers.Sign.SILENCE) {
            SilenceProbe probe = new SilenceProbe(site);
            abandon = probe::close;
            probe.start(host.links(), server, Math.min(leftNs() / 2, LONGEST_PROBE_NS), this::onProbed);
        } else {
            resetOnClose(server.socket());
            // A Hawser server that is stopping hangs up too, and it takes no time to find that out again.
            dialPlain(server.sign() != Strangers.Sign.HANG_UP);
        }
    }

    private void onProbed(SilenceProbe.Finding finding) {
        switch (finding) {
            // Silence no longer counts, but the magic may have been a slow echo of this end's own.
            case HAWSER -> dial(new Strangers(2 * leftNs(), this::onStranger));
            case ORDINARY -> dialPlain(true);
            case NONE ->
                failed(new HawserException.Closed(
                        "the handshake with " + Addresses.format(target) + " was closed by this end", null));
        }
    }

    private void dialPlain(boolean remember) {
        if (remember) {
            plainServers.add(target, site.loop().nowNs());
        }
        dial(new Strangers(0, this::openPlain));
    }

    private void openPlain(Strangers.Stranger stranger) {
        StreamSocket socket = stranger.socket().handle();
        try {
            SocketPipe pipe = new SocketPipe(site, socket.localAddress(), socket.remoteAddress(), events);
            if (terms.plainAfterNs() > 0) {
                pipe.screen((_, _) -> {
                    plainServers.remove(target);
                    return false;
                });
            }
            pipe.open(host.links(), stranger.socket(), stranger.heard());
        } catch (FabricException e) {
            failed(Failures.opening("could not reach " + Addresses.format(target), e));
        }
    }
}
